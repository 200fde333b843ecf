//go:build peers

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerEveryRunnableConformanceCaseCompletes(t *testing.T) {
	entries, err := filepath.Glob(testkit.ReferenceCorpus(t) + "/*/entry.toml")
	require.NoError(t, err)
	r, tried := newReader(t), 0
	for _, path := range entries {
		entry, err := os.ReadFile(path)
		require.NoError(t, err)
		if !bytes.Contains(entry, []byte(`validity = "valid"`)) {
			continue
		}
		name := filepath.Base(filepath.Dir(path))
		for file, text := range textFilesIn(t, filepath.Dir(path)) {
			r.Write(map[string]string{name + "/" + file: text})
		}
		verdict := r.session.OK("mthds_validate", `{"method_dir":%q}`, name)
		if assert.True(t, verdict.Get("is_valid").Bool(), "%s: %s", name, verdict.Text); !verdict.Get("is_runnable").Bool() {
			t.Logf("%s is not runnable", name)
			continue
		}
		inputs, err := os.ReadFile(filepath.Join(filepath.Dir(path), "inputs.json"))
		if err != nil || bytes.Contains(inputs, []byte(`"http`)) {
			inputs = []byte(r.inputsFor(name))
		}
		r.completes(t, name, string(inputs))
		tried++
	}
	t.Logf("%d cases", tried)
	assert.NotZero(t, tried)
	assert.Empty(t, r.refusals())
}

func TestPeerARealModelReadsTheInvoice(t *testing.T) {
	session := testkit.NewUser(t).UseModel(testkit.RealModel(t).URL).Copy("invoice", testkit.Root(t, "examples", "invoice")).Connect()
	run := session.OK("mthds_run", `{"method_dir":"invoice","inputs":{"document":"invoice/sample.pdf"},"wait_seconds":240}`)
	assert.JSONEq(t, `{"supplier":"Harbour Timber Ltd","total":456,"lines":[
		{"description":"Oak shelf","quantity":4,"unit_price":45,"amount":180},
		{"description":"Brass bracket","quantity":8,"unit_price":6.5,"amount":52},
		{"description":"Wood oil","quantity":2,"unit_price":14,"amount":28},
		{"description":"Fitting","quantity":3,"unit_price":40,"amount":120}]}`, run.Get("main_stuff.{supplier,total,lines}").Raw, run.Text)
}
