package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

func saveCommand(app *app) *cobra.Command {
	request := capabilities.SaveRequest{NameByFolder: true}
	cmd := &cobra.Command{
		Use:   "save [DIR]",
		Short: "Save a method's folder as a draft in the catalog",
		Long:  "Save a method's folder (default: this one) as a draft in the catalog, and link the folder to it.\nAn invalid method is saved too, and the command then exits 1.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := cmd.Flags().GetString
			request.MethodDir = append(args, ".")[0]
			request.Name, request.MethodID, request.ExpectedUpdatedAt = given(cmd, "name", text), given(cmd, "method-id", text), given(cmd, "expected-updated-at", text)
			result := capabilities.Call(cmd.Context(), app.workshop(args...), (*capabilities.Workshop).SaveMethod, request)
			good := (result.DraftVerdict == nil || result.IsValid) && result.RenameError == nil && result.LinkFile != nil && result.LinkFile.Written
			return app.report(cmd.Context(), result, good, func() { app.showDraft(result.DraftVerdict, result.Summary) })
		},
	}
	cmd.Flags().String("name", "", "the method's `NAME`; a new one defaults to its folder's")
	cmd.Flags().String("method-id", "", "update the saved method with this `ID`, from a copied or unlinked folder")
	cmd.Flags().BoolVar(&request.AsNew, "as-new", false, "save a linked folder as a new method")
	cmd.Flags().String("expected-updated-at", "", "replace the draft of this `TIME`, which the folder has not seen")
	cmd.MarkFlagsMutuallyExclusive("as-new", "method-id")
	return cmd
}

func (a *app) showDraft(verdict *capabilities.DraftVerdict, summary string) {
	if verdict != nil {
		a.showFindings(capabilities.Findings{Errors: verdict.ValidationErrors, Warnings: verdict.ValidationWarnings}, nil)
	}
	a.printf("%s", summary)
}

func getCommand(app *app) *cobra.Command {
	var request capabilities.GetRequest
	cmd := &cobra.Command{
		Use:   "get [ID] [DIR]",
		Short: "Pull a saved method into a folder, or print it",
		Example: "  pipelain-mcp get mt_x summary    pull the draft into summary/\n  pipelain-mcp get mt_x@3          print version 3\n" +
			"  pipelain-mcp get summary         bring a linked folder up to date (default: this one)",
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			get := (*capabilities.Workshop).GetMethod
			switch {
			case len(args) == 2:
				request.MethodID, request.OutputDir = args[0], &args[1]
			case selectorOf(args...).MethodID != nil:
				request.MethodID = args[0]
			default:
				get, request.OutputDir = (*capabilities.Workshop).PullLinked, &append(args, ".")[0]
			}
			result := capabilities.Call(cmd.Context(), app.workshop(args...), get, request)
			return app.report(cmd.Context(), result, true, func() {
				if request.OutputDir == nil {
					app.showCopy(result)
				}
				app.printf("%s", result.Summary)
			})
		},
	}
	cmd.Flags().BoolVar(&request.Overwrite, "overwrite", false, "take the catalog's side of files changed on both, keeping yours in .pipelex/replaced")
	return cmd
}

func (a *app) showCopy(method *capabilities.MethodCopy) {
	for _, file := range method.Files {
		if file.Content != nil {
			a.printf("==> %s <==\n%s\n", file.Path, *file.Content)
		} else {
			a.printf("==> %s <== (%d bytes, not shown; give a DIR to have it)", file.Path, file.Bytes)
		}
	}
}

func publishCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish [DIR|ID]",
		Short: "Make a saved draft the method's next version",
		Long:  "Make a saved draft the method's next version, which never changes.\nA folder (default: this one) is published only if its draft holds exactly its files.",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, selector := cmd.Context(), selectorOf(args...)
			var result *capabilities.Publication
			switch token := given(cmd, "expected-draft-updated-at", cmd.Flags().GetString); {
			case selector.MethodID == nil && (token != nil || selector.MethodDir == nil):
				return usagef("give a linked folder, or a saved method's id; --expected-draft-updated-at goes with an id")
			case token != nil:
				request := capabilities.PublishRequest{MethodID: args[0], ExpectedDraftUpdatedAt: *token}
				result = capabilities.Call(ctx, app.workshop(), (*capabilities.Workshop).PublishMethod, request)
			default:
				result = capabilities.Call(ctx, app.workshop(args...), (*capabilities.Workshop).PublishCurrent, selector)
			}
			return app.report(ctx, result, result.Result != spec.Refused, func() { app.showDraft(result.DraftVerdict, result.Summary) })
		},
	}
	cmd.Flags().String("expected-draft-updated-at", "", "publish only the draft of this `TIME`")
	return cmd
}

func methodsCommand(app *app) *cobra.Command {
	var request capabilities.ListMethodsRequest
	cmd := &cobra.Command{
		Use:   "methods [QUERY]",
		Short: "List or search the saved methods",
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Query, request.Cursor = strings.Join(args, " "), given(cmd, "cursor", cmd.Flags().GetString)
			result := capabilities.Call(cmd.Context(), app.workshop(), (*capabilities.Workshop).ListMethods, request)
			return app.report(cmd.Context(), result, true, func() { app.showMethods(result) })
		},
	}
	request.Limit = cmd.Flags().Int("limit", 20, "list this many, up to 50")
	cmd.Flags().String("cursor", "", "go on from an earlier listing")
	return cmd
}

func (a *app) showMethods(list *capabilities.MethodList) {
	if len(list.Methods) == 0 && list.NextCursor == nil {
		a.notef("%s", list.Summary)
		return
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "METHOD\tNAME\tDESCRIPTION")
	for _, method := range list.Methods {
		description := ""
		if method.Description != nil {
			description = oneLine(*method.Description)
		}
		fmt.Fprintf(table, "%s\t%s\t%.100s\n", method.MethodID, oneLine(method.Name), description)
	}
	table.Flush()
	a.printf("%s", &text)
	if list.NextCursor != nil {
		a.notef("There are more: add --cursor %s", *list.NextCursor)
	}
}
