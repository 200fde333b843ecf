package bundle

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Sides are what a pull compares the folder with.
type Sides struct {
	// Wanted is the draft or version to pull.
	Wanted Hashes
	// Draft is what the catalog's draft holds now.
	Draft Hashes
	// Base is what the folder held when it last synced, or nil if that is unknown.
	Base Hashes
}

// A Pull is what bringing a draft or version into a folder would do. Each list holds tree paths, in order.
type Pull struct {
	// Write are missing from the folder, or outdated and not edited there.
	Write []string
	// Remove are gone from the method, and not edited in the folder.
	Remove []string
	// Keep are edited in the folder only.
	Keep []string
	// Conflicts are edited in the folder and would have to be replaced.
	Conflicts []string
	// Blocked have something other than a file in their place.
	Blocked []string
	// Unmanaged are in the folder only. If it could not be listed, Unlisted is set.
	Unmanaged []string
	Unlisted  bool
	// Local is what the folder holds.
	Local Hashes

	sides Sides
	// names holds the paths that the disk spells otherwise.
	names map[string]string
}

// PlanPull compares the folder with the catalog, and changes nothing.
func (c *Checkout) PlanPull(sides Sides) *Pull {
	p := &Pull{sides: sides, Local: Hashes{}, names: map[string]string{}}
	if p.Unlisted = !c.survey(p); p.Unlisted {
		for file := range sides.Base {
			if sum, _ := c.probe(file); sum != "" {
				p.Local[file] = sum
			}
		}
	}
	p.sides.Base = Hashes{}
	maps.Copy(p.sides.Base, sides.Base)
	for file, sum := range c.memory.Pulling {
		if c.Synced() && c.Link.Partial && p.Local[file] == sum {
			p.sides.Base[file] = sum // an interrupted pull wrote it
		}
	}
	p.sortUnwanted()
	p.sortWanted(c)
	return p
}

// sortUnwanted decides what becomes of each local file that the pull does not bring.
func (p *Pull) sortUnwanted() {
	for _, file := range slices.Sorted(maps.Keys(p.Local)) {
		switch {
		case p.sides.Wanted[file] != "":
		case p.unedited(file):
			p.Remove = append(p.Remove, file)
		default:
			p.Unmanaged = append(p.Unmanaged, file)
		}
	}
}

// sortWanted decides what becomes of each file that the pull brings, given those that it removes.
func (p *Pull) sortWanted(c *Checkout) {
	vacated, isDraft := vacatedBy(p.Remove), maps.Equal(p.sides.Wanted, p.sides.Draft)
	for _, file := range slices.Sorted(maps.Keys(p.sides.Wanted)) {
		if p.Local[file] == "" && !vacated(file) {
			sum, free := c.probe(file) // the tree rule may leave it out
			if sum == "" && !free {
				p.Blocked = append(p.Blocked, file)
				continue
			} else if sum != "" {
				p.Local[file] = sum
			}
		}
		switch local, wanted := p.Local[file], p.sides.Wanted[file]; {
		case local == wanted:
		case local == "" || p.unedited(file):
			p.Write = append(p.Write, file)
		case isDraft && wanted == p.sides.Base[file]:
			p.Keep = append(p.Keep, file)
		default:
			p.Conflicts = append(p.Conflicts, file)
		}
	}
}

func (p *Pull) unedited(file string) bool {
	return p.Local[file] == p.sides.Base[file] || p.Local[file] == p.sides.Draft[file]
}

func (p *Pull) name(file string) string {
	if name, ok := p.names[file]; ok {
		return name
	}
	return file
}

// survey hashes the folder's tree, and reports whether it could.
func (c *Checkout) survey(p *Pull) bool {
	listed, err := (&walk{root: c.root, limits: spec.DefaultTreeLimits()}).list(false)
	if err != nil {
		return false
	}
	files, err := load(listed, func(int, spec.File) {})
	if err != nil {
		return false
	}
	for i, file := range files {
		if p.Local[file.Path] = file.SHA256; listed[i].name != file.Path {
			p.names[file.Path] = listed[i].name
		}
	}
	return true
}

// probe returns the hash of the regular file at name, or else whether one could be put there. It follows no link.
func (c *Checkout) probe(name string) (sum string, free bool) {
	for end := range len(name) + 1 {
		if end < len(name) && name[end] != '/' {
			continue
		}
		info, err := c.root.Lstat(name[:end])
		if err != nil {
			return "", errors.Is(err, fs.ErrNotExist)
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return "", false
		}
	}
	data, err := confine.Read(c.root, name, spec.DefaultTreeLimits().MaxTotalBytes)
	if err != nil {
		return "", false
	}
	return spec.NewFile(name, data).SHA256, false
}

// vacatedBy tells whether a path's place is held only by files that are about to go: by one of
// another letter case, by one where its folder will be, or by a folder of them.
func vacatedBy(removed []string) func(string) bool {
	files, dirs := map[string]bool{}, map[string]bool{}
	for _, file := range removed {
		file = strings.ToLower(file)
		files[file] = true
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return func(file string) bool {
		file = strings.ToLower(file)
		for at := file; at != "."; at = path.Dir(at) {
			if files[at] {
				return true
			}
		}
		return dirs[file]
	}
}
