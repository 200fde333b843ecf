package httpapi

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestOpenAPIDescribesEveryRouteAndWhoMayUseIt(t *testing.T) {
	document, err := openAPI()
	require.NoError(t, err)
	type who struct{ open, writes bool }
	described, served := map[string]who{}, map[string]who{}
	for path, item := range gjson.GetBytes(document, "paths").Map() {
		for method, operation := range item.Map() {
			if method != "parameters" {
				described[strings.ToUpper(method)+" "+path] = who{operation.Get("security").Exists(), operation.Get("x-writes").Bool()}
			}
		}
	}
	for _, route := range routes() {
		served[route.pattern] = who{route.access == public || route.access == signed, route.access == writers}
	}
	assert.Equal(t, served, described)

	for _, ref := range gjson.GetBytes(document, `@dig:$ref`).Array() {
		assert.True(t, gjson.GetBytes(document, strings.ReplaceAll(ref.Str[2:], "/", ".")).Exists(), ref.Str)
	}
}

func TestALinkIsForOneRequestAndOneBlobUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		follow := func(secret, method, url string) error {
			_, err := (&call{Server: &Server{linkSecret: []byte(secret)}, request: httptest.NewRequest(method, url, nil)}).verify(method)
			return err
		}
		signer := &call{Server: &Server{linkSecret: []byte("ours")}, request: httptest.NewRequest(http.MethodGet, "/", nil)}
		url, _ := signer.sign(http.MethodGet, link{Blob: spec.Blob{SHA256: "a"}})
		require.NoError(t, follow("ours", http.MethodGet, url))
		require.ErrorIs(t, follow("ours", http.MethodPut, url), spec.AuthForbidden)
		require.ErrorIs(t, follow("theirs", http.MethodGet, url), spec.AuthForbidden)

		other, err := json.Marshal(link{Blob: spec.Blob{SHA256: "b"}, Expires: time.Now().Add(linkLife).Unix()})
		require.NoError(t, err)
		_, signature, _ := strings.Cut(url, "&")
		require.ErrorIs(t, follow("ours", http.MethodGet, "/v1/blobs?terms="+base64.RawURLEncoding.EncodeToString(other)+"&"+signature), spec.AuthForbidden)

		time.Sleep(linkLife + time.Second)
		require.ErrorIs(t, follow("ours", http.MethodGet, url), spec.AuthForbidden)
	})
}
