package apiclient

import (
	"context"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// toolingCall asks a route that answers with a verdict.
func toolingCall(path string, body any) call {
	return call{method: http.MethodPost, path: path, body: body, wait: slowWait, members: []string{"is_valid"}}
}

// Validate has the server check the method.
func (c *Client) Validate(ctx context.Context, method spec.Method) (*spec.Verdict, error) {
	return sendMethod(ctx, c, method, func(wire spec.WireMethod, info *spec.ServerInfo) (*spec.Verdict, error) {
		call := toolingCall("validate", spec.ValidateBody{WireMethod: wire, AllowSignatures: true, Views: []string{"input_form", "output_form"}})
		verdict := &spec.Verdict{MethodVersion: versionOf(method, info)}
		if err := c.do(ctx, call, func(a *answer) *spec.Problem { return readVerdict(a, verdict, verdict) }); err != nil {
			return nil, err
		}
		return verdict, nil
	})
}

// PipeIO asks what a pipe takes and gives. An empty pipeRef means the entry pipe.
func (c *Client) PipeIO(ctx context.Context, method spec.Method, pipeRef string) (*spec.PipeIO, error) {
	return sendMethod(ctx, c, method, func(wire spec.WireMethod, info *spec.ServerInfo) (*spec.PipeIO, error) {
		pipe := &spec.PipeIO{Verdict: spec.Verdict{MethodVersion: versionOf(method, info)}}
		err := c.do(ctx, toolingCall("pipe-io", spec.PipeIOBody{WireMethod: wire, PipeRef: pipeRef}), func(a *answer) *spec.Problem {
			problem := readVerdict(a, pipe, &pipe.Verdict)
			if _, described := pipe.InputForm[pipe.PipeRef]; problem == nil && pipe.IsValid && !described {
				return a.unreadable("it does not describe the pipe's inputs")
			}
			return problem
		})
		if err != nil {
			return nil, err
		}
		return pipe, nil
	})
}

// readVerdict decodes the answer into value, and completes the verdict within it where an older server says less.
func readVerdict[T any](a *answer, value *T, verdict *spec.Verdict) *spec.Problem {
	if problem := salvage(a, value, ioMapNames(), "is_valid"); problem != nil {
		return problem
	}
	if verdict.PendingSignatures == nil {
		verdict.PendingSignatures = []string{}
	}
	body := gjson.ParseBytes(a.body)
	if !body.Get("is_runnable").Exists() {
		verdict.IsRunnable = verdict.IsValid && len(verdict.PendingSignatures) == 0
	}
	if !body.Get("default_pipe_ref").Exists() {
		if blueprint := body.Get("bundle_blueprint"); blueprint.Get("main_pipe").Str != "" {
			verdict.DefaultPipeRef = blueprint.Get("domain").Str + "." + blueprint.Get("main_pipe").Str
		}
	}
	return nil
}

// versionOf says what the method's id resolves to on this server, or zero if that is unknown.
func versionOf(method spec.Method, info *spec.ServerInfo) spec.Version {
	_, version, err := spec.ParseMethodID(method.ID)
	switch {
	case err != nil || method.Tree != nil || version == spec.Latest && info == nil:
		return 0
	case version == spec.Latest && !info.Has(spec.ExtensionVersions):
		return spec.Draft
	}
	return version
}

// Codegen has the server write the method's types for a target such as "ts-zod".
// The caller verifies the files against their lock.
func (c *Client) Codegen(ctx context.Context, method spec.Method, target string) (*spec.GeneratedCode, error) {
	return sendMethod(ctx, c, method, func(wire spec.WireMethod, info *spec.ServerInfo) (*spec.GeneratedCode, error) {
		code, err := ask[spec.GeneratedCode](ctx, c, toolingCall("codegen", spec.CodegenBody{WireMethod: wire, Kind: "types", Target: target}))
		if err == nil {
			code.MethodVersion = versionOf(method, info)
		}
		return code, err
	})
}

// Models lists the names by which a method may refer to the server's models.
func (c *Client) Models(ctx context.Context, category spec.ModelCategory) (*spec.Deck, error) {
	query := withoutBlanks(url.Values{"type": {string(category)}})
	return ask[spec.Deck](ctx, c, call{method: http.MethodGet, path: "models", query: query, members: []string{"models"}})
}

// CheckModel says what one model reference stands for on the server.
func (c *Client) CheckModel(ctx context.Context, reference string, category spec.ModelCategory) (*spec.ModelCheck, error) {
	query := withoutBlanks(url.Values{"type": {string(category)}})
	query.Set("reference", reference)
	return ask[spec.ModelCheck](ctx, c, call{method: http.MethodGet, path: "models/check", query: query, members: []string{"resolution", "matches"}})
}
