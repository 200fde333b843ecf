package conversation

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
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

func readServers(declared *yamlfile.Node) (servers []server) {
	for _, entry := range declared.Entries() {
		name := entry.Key.Text()
		n := declared.Need(name).Only("command", "args", "env", "url", "headers", "enabled", "disabled", "prefix")
		s := mcptools.Server{
			URL: literal(n.Get("url")), Header: http.Header{}, Prefix: n.Get("prefix").Text(),
			Enabled: patterns(n.Get("enabled")), Disabled: patterns(n.Get("disabled")),
		}
		strays := []string{"url", "headers"}
		if n.Key("url") != nil && n.Key("command") == nil {
			strays = []string{"args", "env"}
			if address, err := url.Parse(s.URL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
				n.Need("url").Faultf("The url must start with http:// or https://.")
			}
		} else {
			s.Command = []string{literal(n.Need("command"))}
		}
		for _, key := range strays {
			n.Key(key).Faultf("A server has either a command, with args and env, or a url, with headers. Remove %q.", key)
		}
		for _, arg := range n.Get("args").Items() {
			s.Command = append(s.Command, literal(arg))
		}
		for _, variable := range n.Get("env").Entries() {
			s.Env = append(s.Env, variable.Key.Text()+"="+literal(variable.Value))
		}
		for _, header := range n.Get("headers").Entries() {
			s.Header.Set(header.Key.Text(), literal(header.Value))
		}
		servers = append(servers, server{name: name, config: s, place: spec.Location{File: entry.Key.File, Line: entry.Key.Line, Column: entry.Key.Column}})
	}
	return servers
}

// literal refuses a text whose author expects it to be filled in.
func literal(n *yamlfile.Node) string {
	if strings.Contains(n.Text(), "${") {
		n.Faultf("${...} is not filled in, since a method cannot read the user's variables. Have the server read its key from a file outside the method.")
	}
	return n.Text()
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
