package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

func isPipeline(dir string) bool { return bundle.PipelineFile(dir) != "" }

// enclosingPipeline returns the folder pipeline that holds dir, which need not exist.
func enclosingPipeline(dir string) (string, error) {
	at, err := filepath.Abs(cmp.Or(dir, "."))
	for ; err == nil; at = filepath.Dir(at) {
		if isPipeline(at) {
			return at, nil
		}
		if at == filepath.Dir(at) {
			break
		}
	}
	return "", spec.Problemf(spec.MethodPackageInvalid, "There is no pipeline.yaml in %s or above it.", cmp.Or(dir, "the working directory")).
		Next("Name a pipeline's folder, or start one with `pipelain-mcp new NAME --kind pipeline`.")
}

// pipelineInputs turns a folder pipeline's own flags into inputs: --from, and
// an --input that names none of its inputs, which is its text or a file that holds it.
func (a *app) pipelineInputs(cmd *cobra.Command, method capabilities.Selector, inputs []string) ([]string, error) {
	inputs = slices.Clone(inputs)
	local := method.MethodDir != nil && isPipeline(*method.MethodDir)
	for i, input := range inputs {
		name, _, named := strings.Cut(input, "=")
		switch {
		case !local && (named || method.MethodID == nil && method.MethodRef == nil), named && slices.Contains([]string{"text", "files", "from"}, name):
		case a.isFile(input):
			inputs[i] = "text=@" + input
		case strings.HasPrefix(input, "@") && !a.isFile(input[1:]):
			inputs[i] = "text=@" + input // @@ is a plain @
		default:
			inputs[i] = "text=" + input
		}
	}
	if from := given(cmd, "from", cmd.Flags().GetString); from != nil {
		if method.MethodDir != nil && !local {
			return nil, usagef("--from is for folder pipelines; --reuse-run-id goes on from a run of any method")
		}
		inputs = append(inputs, "from="+*from)
	}
	return inputs, nil
}
