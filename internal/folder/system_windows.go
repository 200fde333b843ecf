package folder

import (
	"context"
	"os"
	"os/exec"

	"github.com/pipelain/pipelain-mcp/internal/subprocess"
)

// linkFolder makes a junction where the user may not make a symbolic link.
func linkFolder(target, link string) error {
	if os.Symlink(target, link) == nil {
		return nil
	}
	return shellCommand(context.Background(), `mklink /J "`+link+`" "`+target+`"`).Run()
}

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := subprocess.Command(ctx, "cmd.exe")
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /s /c "` + line + `"` // it has rules of its own for quotes
	return cmd
}
