package run_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

const billClasses = `from pydantic import Field

class Row(StructuredContent):
    """One row, with a comma = a sign."""
    sku: str = Field(..., description='The "code", it\'s ' "short")  # a comment

class Dated(StructuredContent):
    due: Optional[datetime.date] = None

class Bill(Dated):
    total: float = Field(
        description="The total", ge=0,
    )
    rate: float = 0.2
    paid: bool = Field(default=False)
    state: Literal["new", 'a, b'] = "new"
    rows: list["Row"] = Field(default_factory=list)
    note: Union[str, None] = None
`

func withClasses(t *testing.T, source, pipe string) *ir.Library {
	return load(t, bundle("[concept]\nBill = 'A bill'\nRow = 'A row'\n", pipe), spec.NewFile("classes.py", []byte(source)))
}

var billPipes = map[string]string{
	"input":     pipe("main", "PipeCompose", `bill = "Bill"`, "Text", `template = "{{ bill.total }} at {{ bill.rate }}"`),
	"construct": pipe("main", "PipeCompose", "", "Bill", `construct = { total = 3 }`),
	"model":     pipe("main", "PipeLLM", "", "Bill", `prompt = "A bill"`),
}

func TestAPythonClassThatOnlyDeclaresFieldsIsAStructure(t *testing.T) {
	reading := withClasses(t, billClasses, billPipes["input"])
	assertOutput(t, `{"text":"3.0 at 0.2"}`, new(host).run(t, reading, `{"bill":{"total":"3"}}`))
	for _, bill := range []string{`{}`, `{"total":-1}`, `{"total":1,"state":"old"}`, `{"total":1,"rows":[{}]}`} {
		new(host).fail(t, reading, `{"bill":`+bill+`}`, spec.InputInvalid)
	}
	const filled = `{"due":null,"total":3.0,"rate":0.2,"paid":false,"state":"new","rows":[],"note":null}`
	assertOutput(t, filled, new(host).run(t, withClasses(t, billClasses, billPipes["construct"]), `{}`))

	h := replying(`{"total":3}`)
	assertOutput(t, filled, h.run(t, withClasses(t, billClasses, billPipes["model"]), `{}`))
	assert.Contains(t, gjson.ParseBytes(h.requests[0].Schema.JSON).String(), `The \"code\", it's short`)
}

func TestAPythonClassWithCodeIsRefusedBeforeTheRun(t *testing.T) {
	for _, more := range []string{
		"    @field_validator('total')\n    def rounded(cls, v): return round(v)\n",
		"    tax: float = lookup()\n", "    tax: Money\n", `    ends: list[str] = ['\n']`, "    tax: " + strings.Repeat("list[", 100_000) + "str" + strings.Repeat("]", 100_000) + "\n", "    tax: int = Field(gt=0)\n", "    part: 'Bill | None' = None\n", "    model_config = ConfigDict(extra='allow')\n",
	} {
		for use, pipe := range billPipes {
			inputs := map[bool]string{true: `{"bill":{"total":3}}`, false: `{}`}[use == "input"]
			assert.Contains(t, new(host).fail(t, withClasses(t, billClasses+more, pipe), inputs, spec.RuntimeUnsupported).Detail, "Python class Bill")
		}
	}
}
