// Package dotenv reads .env files.
package dotenv

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/joho/godotenv"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

// Variables are those that a file sets.
type Variables map[string]string

// Parse reads the content of a .env file. Its error never quotes the file, which holds keys.
func Parse(data []byte) (Variables, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	// Only ${NAME} is a variable. The library would also drop the $WORD of a password.
	const dollar = "\uE000"
	variables, err := godotenv.Unmarshal(strings.NewReplacer(`\$`, `\$`, "${", "${", "$", dollar, "\r\n", "\n", "\r", "\n").Replace(text))
	if _, unnamed := variables[""]; err != nil || unnamed {
		return nil, errors.New("each line must be NAME=value or a # comment, and each quote must be closed")
	}
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, dollar, "$")
	}
	return variables, nil
}

// Read reads the .env in the working directory, if there is one.
func Read() (Variables, error) {
	// A folder of this name is often Python's.
	if info, err := os.Stat(".env"); err != nil || info.IsDir() {
		return nil, nil
	}
	data, err := os.ReadFile(".env")
	if err != nil {
		return nil, err
	}
	variables, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("read .env: %w", err)
	}
	return variables, nil
}

// Getenv returns the file's value of a variable, or else the process's. Blank means unset.
func (v Variables) Getenv(name string) string {
	return cmp.Or(strings.TrimSpace(v[name]), strings.TrimSpace(os.Getenv(name)))
}
