package httpapi

import (
	"github.com/pipelain/pipelain-mcp/internal/httpapi/keys"
	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A server is one organization, whose members are its keys. It has no people, branding or billing.

const teamName = "Team"

// me gives the key's name for the account, since the server knows no people.
func (c *call) me() (any, error) {
	return spec.Account{UserID: c.key.Name, Email: c.key.Name, FullName: c.key.Name}, nil
}

func (c *call) memberships() (any, error) {
	type membership struct {
		ID       string  `json:"org_id"`
		Provider *string `json:"workos_organization_id"`
		Name     string  `json:"name"`
		Personal bool    `json:"is_personal"`
		Role     string  `json:"role_in_org"`
	}
	own := membership{ID: catalog.Organization, Name: teamName, Role: "member"}
	if c.key.ReadOnly {
		own.Role = "reader"
	}
	return struct {
		Memberships []membership `json:"memberships"`
		Flags       []string     `json:"active_org_feature_flags"`
	}{[]membership{own}, []string{}}, nil
}

// branding is that of an organization which has set none.
func (*call) branding() (any, error) {
	type colors struct {
		Action *string `json:"action"`
		Accent *string `json:"accent"`
		Header *string `json:"header"`
	}
	return struct {
		ID         string  `json:"org_id"`
		Name       string  `json:"org_name"`
		Light      colors  `json:"colors"`
		Dark       colors  `json:"dark_colors"`
		SquareLogo *string `json:"square_logo"`
		WideLogo   *string `json:"wide_logo"`
	}{ID: catalog.Organization, Name: teamName}, nil
}

func (*call) subscription() (any, error) {
	return struct {
		Plan   *string `json:"plan"`
		Status *string `json:"status"`
		Usable bool    `json:"can_use_service"`
	}{Usable: true}, nil
}

// none lists the plans and the invoices.
func (*call) none() (any, error) { return []struct{}{}, nil }

func hostedOnly(why, next string) error {
	return spec.Problemf(spec.RequestUnsupported, "This is a team's own server: %s", why).Next("%s", next)
}

func (*call) noBilling() (any, error) {
	return nil, hostedOnly("it has no plans and charges nothing.", "Use it without a plan. Its operator pays the model providers.")
}

func (*call) oneOrganization() (any, error) {
	return nil, hostedOnly("it is one organization, with a fixed name and no branding.", "For another team, start another server with a database of its own.")
}

func (*call) noOnboarding() (any, error) {
	return nil, hostedOnly("it has no questionnaire, and keeps no answers.", "Skip it: a key is all that you need.")
}

// A keyRow is a key as the run API shows it. Its use is not recorded, and it does not expire.
type keyRow struct {
	ID        string  `json:"id"`
	Label     string  `json:"label"`
	Prefix    string  `json:"prefix"`
	CreatedAt string  `json:"created_at"`
	LastUsed  *string `json:"last_used_at"`
	Expires   *string `json:"expires_at"`
	Secret    string  `json:"api_key,omitempty"`
}

func rowOf(key keys.Key) keyRow {
	return keyRow{ID: key.Name, Label: key.Name, Prefix: keys.Prefix, CreatedAt: key.CreatedAt}
}

// listKeys shows the caller its own key. The rest are the operator's business.
func (c *call) listKeys() (any, error) { return map[string][]keyRow{"keys": {rowOf(c.key)}}, nil }

// addKey refuses, since a key that could make others would outlive its own revocation.
func (*call) addKey() (any, error) {
	return nil, spec.Problemf(spec.AuthForbidden, "On this server only the operator makes keys, so that revoking one ends all of its access.").
		Next("Ask the operator to run `pipelain-mcp serve keys add NAME`.")
}

func (c *call) checkOwnKey() error {
	if c.pathID() == c.key.Name {
		return nil
	}
	return spec.Problemf(spec.AuthForbidden, "A key can revoke or rotate only itself, and this one's id is %s.", c.key.Name).
		Next("Ask the operator to run `pipelain-mcp serve keys revoke NAME`.")
}

func (c *call) revokeKey() (any, error) {
	if err := c.checkOwnKey(); err != nil {
		return nil, err
	}
	return noContent, c.keys.Revoke(c.ctx, c.key.Name)
}

func (c *call) rotateKey() (any, error) {
	if err := c.checkOwnKey(); err != nil {
		return nil, err
	}
	key, secret, err := c.keys.Rotate(c.ctx, c.key)
	row := rowOf(key)
	row.Secret = secret
	return row, err
}
