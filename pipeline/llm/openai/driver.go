package openai

import "github.com/pipelain/pipelain-mcp/pipeline/llm"

// Driver lets package models reach the providers that speak this format.
var Driver = llm.Driver{API: "openai", New: New}
