package conversation

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/ownenv"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/mcptools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A server is an MCP server that agents.yaml declares. With a shed, it is a [tools.Source].
type server struct {
	name   string
	config mcptools.Server
	place  spec.Location
	shed   *droptool.Shed
}

// readServers reads the folder's .env, and the servers with its variables filled in.
func (t *team) readServers(declared *yamlfile.Node) {
	var keys []byte // whatever a header holds is taken for a key
	for _, entry := range declared.Entries() {
		keys = append(keys, entry.Value.Get("headers").JSON()...)
	}
	var err error
	if t.variables, err = ownenv.Read(t.folder, string(keys)); err != nil {
		t.unset = append(t.unset, err)
	}
	for _, entry := range declared.Entries() {
		name := entry.Key.Text()
		n := declared.Need(name).Only("command", "args", "env", "url", "headers", "enabled", "disabled", "prefix")
		s := mcptools.Server{
			URL: t.expand(n.Get("url")), Header: http.Header{}, Prefix: n.Get("prefix").Text(),
			Enabled: patterns(n.Get("enabled")), Disabled: patterns(n.Get("disabled")),
		}
		strays := []string{"url", "headers"}
		if n.Key("url") != nil && n.Key("command") == nil {
			strays = []string{"args", "env"}
			if written := n.Get("url").Text(); !slices.ContainsFunc([]string{"http://", "https://", "${"}, func(start string) bool { return strings.HasPrefix(written, start) }) {
				n.Need("url").Faultf("The url must start with http:// or https://.")
			}
		} else {
			s.Command = []string{t.expand(n.Need("command"))}
		}
		for _, key := range strays {
			n.Key(key).Faultf("A server has either a command, with args and env, or a url, with headers. Remove %q.", key)
		}
		for _, arg := range n.Get("args").Items() {
			s.Command = append(s.Command, t.expand(arg))
		}
		for _, variable := range n.Get("env").Entries() {
			s.Env = append(s.Env, variable.Key.Text()+"="+t.expand(variable.Value))
		}
		for _, header := range n.Get("headers").Entries() {
			s.Header.Set(header.Key.Text(), t.expand(header.Value))
		}
		t.servers = append(t.servers, server{name: name, config: s, place: *kind.Location(entry.Key.Place)})
	}
}

func (t *team) expand(n *yamlfile.Node) string {
	ownenv.Check(n)
	text, err := t.variables.Expand(n)
	if err != nil {
		t.unset = append(t.unset, err)
	}
	return text
}

func patterns(list *yamlfile.Node) []string {
	if list == nil {
		return nil
	}
	all := append([]string{}, list.Texts()...)
	if i := slices.IndexFunc(all, func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }); i >= 0 {
		list.Faultf("%q is not a pattern, such as read_*.", all[i])
	}
	return all
}

// Open starts the server in a copy of the method's folder, or connects to its public address.
func (s server) Open(ctx context.Context) (opened []tools.Tool, release func(), err error) {
	config := s.config
	if config.URL != "" {
		config.Client = netguard.Client(netguard.Options{Trusted: trust.In(s.shed.Env).Host, Timeout: 5 * time.Minute})
	} else if config.Dir, err = s.shed.Root(); err != nil {
		return nil, nil, err
	}
	if opened, release, err = config.Open(ctx); err == nil {
		return opened, release, nil
	}
	if refused, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return nil, nil, trust.HostRefused(refused).At(s.place)
	}
	return nil, nil, spec.Problemf(spec.RuntimeMisconfigured, "The tools of %s cannot be used: %v.", s.name, err).At(s.place).
		Next("Correct its command or url under mcp_servers, and check that it is installed or up.")
}

// redacted is a source whose results and errors hold none of the secrets of the .env.
type redacted struct {
	tools.Source
	variables *ownenv.Variables
}

func (r redacted) Open(ctx context.Context) ([]tools.Tool, func(), error) {
	opened, release, err := r.Source.Open(ctx)
	if err != nil {
		problem := *spec.AsProblem(err)
		problem.Detail = r.variables.Redact(problem.Detail)
		return nil, nil, &problem
	}
	for i, tool := range opened {
		opened[i], _ = tools.Raw(tool.Name, tool.Description, tool.Definition().Parameters, func(ctx context.Context, arguments json.RawMessage) (string, error) { // the schema has been accepted once
			text, err := tool.Call(ctx, string(arguments))
			if err != nil {
				return "", errors.New(r.variables.Redact(err.Error()))
			}
			return r.variables.Redact(text), nil
		})
		opened[i].Remote = tool.Remote
	}
	return opened, release, nil
}
