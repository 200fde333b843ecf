package deck

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// modelsFile is models.toml. A name's value is a string or a list of them.
type modelsFile struct {
	Provider  string                   `toml:"provider"`
	Model     string                   `toml:"model"`
	Providers map[string]providerTable `toml:"providers"`
	Prices    map[string]priceTable    `toml:"prices"`
	LLM       map[string]any           `toml:"llm"`
	Extract   map[string]any           `toml:"extract"`
	ImgGen    map[string]any           `toml:"img_gen"`
	Search    map[string]any           `toml:"search"`
	Judgment  map[string]any           `toml:"judgment"`
	DocGen    map[string]any           `toml:"doc_gen"`
}

type providerTable struct {
	URL         string `toml:"url"`
	API         API    `toml:"api"`
	KeyVariable string `toml:"key_variable"`
}

type priceTable struct {
	Input       *float64 `toml:"input"`
	CachedInput float64  `toml:"cached_input"`
	Output      *float64 `toml:"output"`
	Call        *float64 `toml:"call"`
}

// A mistake is a fault in the value at a path of keys.
type mistake struct {
	error
	path []string
}

func (d *Deck) readFile(path string) error {
	d.File = path
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return settings.Invalid("models.toml", "The model settings cannot be read: %v.", err).Next("Make %s a file that you can read, or remove it.", path)
	}
	text, err := textfile.Decode(data)
	if err == nil {
		var file modelsFile
		if err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file); err == nil {
			err = d.apply(&file)
		}
	}
	if err == nil {
		return nil
	}
	at := spec.Location{File: path}
	reason := strings.TrimPrefix(err.Error(), "toml: ")
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		at.Line, at.Column = strict.Errors[0].Position()
		reason = fmt.Sprintf("there is no setting %q", strings.Join(strict.Errors[0].Key(), "."))
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.Line, at.Column = syntax.Position()
		reason = textfile.NameCharacter(reason, text, at.Line, at.Column)
	} else if encoding, ok := errors.AsType[*textfile.EncodingError](err); ok {
		at.Line, at.Column = encoding.Line, encoding.Column
	} else if wrong, ok := errors.AsType[mistake](err); ok {
		at.Line, at.Column = locate([]byte(text), wrong.path)
	}
	return settings.Invalid("models.toml", "%s:%d: %s.", path, at.Line, reason).At(at).
		Next("Correct that line. The file may hold provider, model, [providers.NAME] (url, api, key_variable), [prices], and names under [llm], [img_gen], [search], [extract] or [judgment].")
}

func (d *Deck) apply(file *modelsFile) error {
	for _, name := range slices.Sorted(maps.Keys(file.Providers)) {
		if err := d.addProvider(name, file.Providers[name]); err != nil {
			return mistake{fmt.Errorf("provider %q: %w", name, err), []string{"providers", name}}
		}
	}
	d.Provider, d.Model = file.Provider, file.Model
	if d.Provider != "" {
		if err := d.checkProvider(d.Provider); err != nil {
			return mistake{err, []string{"provider"}}
		}
	}
	d.Prices = map[string]llm.Price{}
	for _, name := range slices.Sorted(maps.Keys(file.Prices)) {
		price, err := file.Prices[name].price()
		if err != nil {
			return mistake{fmt.Errorf("the price of %q %w", name, err), []string{"prices", name}}
		}
		d.Prices[name] = price
	}
	tables := map[spec.ModelCategory]map[string]any{
		spec.CategoryLLM: file.LLM, spec.CategoryExtract: file.Extract, spec.CategoryImgGen: file.ImgGen,
		spec.CategorySearch: file.Search, spec.CategoryJudgment: file.Judgment, spec.CategoryDocGen: file.DocGen,
	}
	d.Names = map[spec.ModelCategory]map[string][]string{}
	for _, category := range categories {
		if err := d.addNames(category, tables[category]); err != nil {
			return err
		}
	}
	return nil
}

func (d *Deck) addProvider(name string, table providerTable) error {
	endpoint, known := d.endpoint(name)
	if !known {
		endpoint = Endpoint{Provider: name, API: OpenAI}
	}
	if table.URL != "" {
		if err := endpoint.moveTo(table.URL); err != nil {
			return fmt.Errorf("url %w", err)
		}
	}
	if table.API != "" {
		endpoint.API = table.API
	}
	if table.KeyVariable != "" {
		endpoint.KeyVariable = table.KeyVariable
	}
	switch {
	case name == Builtin || name == "" || strings.Contains(name, "/"):
		return errors.New("that name cannot be a provider's")
	case endpoint.URL == "":
		return errors.New("url is missing")
	case !slices.Contains(apis, endpoint.API):
		return fmt.Errorf("api must be one of %v", apis)
	case strings.Trim(table.KeyVariable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "":
		return errors.New("key_variable must be the name of a variable, in capitals, and not the key itself")
	}
	d.setEndpoint(endpoint)
	return nil
}

func (t priceTable) price() (llm.Price, error) {
	price := llm.Price{CachedInput: t.CachedInput}
	if (t.Input == nil) != (t.Output == nil) || t.Input == nil && t.Call == nil {
		return price, errors.New("needs both input and output, or else call")
	}
	if t.Input != nil {
		price.Input, price.Output = *t.Input, *t.Output
	}
	if t.Call != nil {
		price.Call = *t.Call
	}
	for _, amount := range []float64{price.Input, price.CachedInput, price.Output, price.Call} {
		if amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return price, errors.New("must be a number of dollars, from 0")
		}
	}
	return price, nil
}

func (d *Deck) addNames(category spec.ModelCategory, table map[string]any) error {
	if len(table) == 0 {
		return nil
	}
	d.Names[category] = map[string][]string{}
	keys := slices.Sorted(maps.Keys(table))
	for _, key := range keys {
		targets, err := references(table[key])
		if err != nil {
			return mistake{fmt.Errorf("%q %w", key, err), []string{string(category), key}}
		}
		d.Names[category][short(key)] = targets
	}
	for _, key := range keys {
		if err := d.followable(category, []string{short(key)}); err != nil {
			return mistake{err, []string{string(category), key}}
		}
	}
	return nil
}

func references(value any) ([]string, error) {
	if _, dotted := value.(map[string]any); dotted {
		return nil, errors.New("is a table; put a name that has a dot in quotes")
	}
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	var targets []string
	for _, value := range values {
		text, _ := value.(string)
		if _, name := parse(text); name != "" {
			targets = append(targets, short(text))
		}
	}
	if len(targets) == 0 || len(targets) < len(values) {
		return nil, errors.New("must be a model's name, or a list of names")
	}
	return targets, nil
}

// followable checks that the last name of a trail leads to models, and not back or nowhere.
func (d *Deck) followable(category spec.ModelCategory, trail []string) error {
	name := trail[len(trail)-1]
	e, ok := d.entry(category, name)
	if !ok {
		return fmt.Errorf("%q leads to %q, which is not defined", trail[0], name)
	}
	for _, target := range e.targets {
		if isHandle(target) {
			continue
		}
		if slices.Contains(trail, target) {
			return fmt.Errorf("these names lead back to themselves: %s, %s", strings.Join(trail, ", "), target)
		}
		if err := d.followable(category, append(slices.Clip(trail), target)); err != nil {
			return err
		}
	}
	return nil
}

// locate returns the position of the first key that comes nearest to a path.
func locate(document []byte, path []string) (line, column int) {
	var parser unstable.Parser
	parser.Reset(document)
	var table []string
	best := 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var keys []string
		if expression.Kind == unstable.KeyValue {
			keys = slices.Clone(table)
		}
		for parts := expression.Key(); parts.Next(); {
			keys = append(keys, string(parts.Node().Data))
			if len(keys) > best && len(keys) <= len(path) && slices.Equal(keys, path[:len(keys)]) {
				start := parser.Shape(parts.Node().Raw).Start
				best, line, column = len(keys), start.Line, start.Column
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = keys
		}
	}
	return line, column
}
