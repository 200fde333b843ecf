package capabilities

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// saveStored fetches files in parallel and then places them in order, so that their names do not depend on timing.
func saveStored(ctx context.Context, folder *runFolder, runner spec.Runner, refs []*storedRef) ([]Artifact, error) {
	entries, staged := make([]Artifact, len(refs)), make([]confine.Staged, len(refs))
	var total atomic.Int64
	err := eachStored(ctx, runner, refs, func(i int, file spec.ResolvedFile) {
		ref := refs[i]
		entries[i] = Artifact{URI: ref.uri, FoundAt: ref.foundAt[:min(len(ref.foundAt), maxFoundAt)], FoundAtOmitted: max(len(ref.foundAt)-maxFoundAt, 0)}
		if ref.text != nil {
			entries[i].MimeType = ref.text.MimeType
		} else {
			entries[i].ContentType = file.ContentType
		}
		var err error
		if staged[i], err = stageStored(ctx, folder, runner, file, &total); err != nil {
			entries[i].Error = spec.AsProblem(err)
		}
	})
	if err != nil {
		return nil, err
	}
	if err := folder.stage.Sync(); err != nil {
		return nil, bundle.WriteFailed(folder.shown, err)
	}
	for i, ref := range refs {
		if entry := &entries[i]; entry.Error == nil {
			if saved, err := folder.place(staged[i], stemOf(ref.keys)+ref.extension(entry.ContentType), nil); err != nil {
				entry.Error = spec.AsProblem(err)
			} else {
				entry.Path, entry.Size = saved.Path, &saved.Size
			}
		}
	}
	return entries, nil
}

func stageStored(ctx context.Context, folder *runFolder, runner spec.Runner, file spec.ResolvedFile, total *atomic.Int64) (confine.Staged, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTime)
	defer cancel()
	body, err := openStored(ctx, runner, file)
	if err != nil {
		return confine.Staged{}, err
	}
	defer body.Close()
	staged, err := folder.stage.Add(&cappedReader{from: body, total: total}, 0)
	if _, ofTheDisk := errors.AsType[*fs.PathError](err); ofTheDisk {
		err = bundle.WriteFailed(folder.shown, err)
	}
	return staged, err
}

// A cappedReader fails once its file, or all the files of the call, pass their limit.
type cappedReader struct {
	from  io.Reader
	read  int64
	total *atomic.Int64
}

func (c *cappedReader) Read(into []byte) (int, error) {
	n, err := c.from.Read(into)
	c.read += int64(n)
	exceeded := func(what string, limit int64) (int, error) {
		return 0, spec.Problemf(spec.ClientDownloadLimitExceeded, "The download passes the %d GiB allowed for %s.", limit>>30, what).With("limit", limit)
	}
	switch {
	case c.total.Add(int64(n)) > maxDownloadCall:
		return exceeded("a call", maxDownloadCall)
	case c.read > maxDownloadFile:
		return exceeded("a file", maxDownloadFile)
	}
	return n, err
}
