package trust

import (
	"context"
	"net"
	"net/netip"
	"net/url"

	"github.com/pipelain/pipelain-mcp/internal/netguard"
)

// CheckURL refuses before a run a private address that the guard would refuse
// during it. A name other than localhost is left to be judged when it is dialled.
func (s Store) CheckURL(ctx context.Context, text string) error {
	address, err := url.Parse(text)
	if err != nil || s.Host(netguard.HostPort(address)) {
		return nil
	}
	if _, err := netip.ParseAddr(address.Hostname()); err != nil && address.Hostname() != "localhost" {
		return nil
	}
	if found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", address.Hostname()); len(found) > 0 && !netguard.Public(found[0]) {
		return HostRefused(&netguard.RefusedError{HostPort: netguard.HostPort(address), Addr: found[0].Unmap()})
	}
	return nil
}
