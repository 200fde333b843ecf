package deck

// ReadsPDF reports whether the target is expected to take a PDF as a file. Of the servers of chat
// completions, only OpenAI's and gateways to it do, and some others drop the file without a word.
func (t Target) ReadsPDF() bool {
	return t.API != OpenAI || t.Provider == "openrouter" || t.Provider == "openai" && !t.Own || maker(t.Model) == "openai"
}
