package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	programs    = map[string]Program{"producer": Producer, "worker": Worker}
	shellBlock  = regexp.MustCompile("(?s)```sh\n(.*?)```")
	commandLine = regexp.MustCompile(`(?m)(?:^ *|\| |\$\()(producer|worker)\b([^|)>#\n]*)`)
	shellWord   = regexp.MustCompile(`'[^']*'|\S+`)
)

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}

// checkCommandLines gives each one to the real parser, with the work left out. It
// returns the commands that they call.
func checkCommandLines(t *testing.T, script string) map[string]bool {
	t.Helper()
	called := map[string]bool{}
	for _, match := range commandLine.FindAllStringSubmatch(script, -1) {
		args := shellWord.FindAllString(match[2], -1)
		for i := range args {
			args[i] = strings.Trim(args[i], "'")
		}
		dry := func(a *app) *cobra.Command {
			root := programs[match[1]](a)
			walk(root, func(cmd *cobra.Command) {
				cmd.RunE = func(cmd *cobra.Command, _ []string) error {
					called[cmd.CommandPath()] = true
					return nil
				}
			})
			return root
		}
		if result := runIn(t.Context(), &app{}, dry, args); result.ExitCode != exitOK {
			t.Errorf("%s: %s", match[0], result.Stderr)
		}
	}
	return called
}

func TestTheManualMatchesTheCommands(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/cli.md")
	must(t, err)
	shown := checkCommandLines(t, strings.Join(shellBlock.FindAllString(string(page), -1), "\n"))

	unknown := map[string]bool{}
	for _, match := range regexp.MustCompile("`--([a-z0-9-]+)").FindAllStringSubmatch(string(page), -1) {
		unknown[match[1]] = true
	}
	for _, program := range programs {
		walk(program(&app{}), func(cmd *cobra.Command) {
			if !cmd.HasSubCommands() && !shown[cmd.CommandPath()] {
				t.Errorf("the page does not show %s", cmd.CommandPath())
			}
			cmd.InitDefaultHelpFlag()
			for name := range unknown {
				if cmd.Flag(name) != nil {
					delete(unknown, name)
				}
			}
		})
	}
	if len(unknown) > 0 {
		t.Errorf("the page names flags that no command has: %v", unknown)
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	t.Parallel()
	for _, program := range programs {
		walk(program(&app{}), func(cmd *cobra.Command) {
			if len(checkCommandLines(t, cmd.Example)) == 0 {
				t.Errorf("%s has no example", cmd.CommandPath())
			}
		})
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	for name, program := range programs {
		wantText(t, runIn(t.Context(), &app{}, program, []string{"--version"}).Stdout, name+" version "+currentVersion())
		wantText(t, runIn(t.Context(), &app{}, program, []string{"completion", "bash"}).Stdout, "__start_"+name)
	}
	wantText(t, runIn(t.Context(), &app{}, Producer, []string{"__complete", "register", "--format", ""}).Stdout, "standard\nnextpdf\n")
}
