package runner

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/windows"
)

// cmdSyntax has the special characters of cmd.exe, except quotes and argument separators.
const cmdSyntax = "&|<>^%!()"

var (
	plainWord = regexp.MustCompile(`^[\w./:\\@+-]+$`)
	// A program reads backslashes in pairs if a quote follows them.
	backslashesBeforeQuote = regexp.MustCompile(`(\\+)("|$)`)
)

// batchFile returns the full name of a batch file, or false for any other program.
// Windows ignores dots and spaces at the end of a name.
func batchFile(path string) (string, bool) {
	if full, err := filepath.Abs(path); err == nil {
		path = full
	}
	path = strings.TrimRight(path, ". ")
	extension := strings.ToLower(filepath.Ext(path))
	return path, extension == ".bat" || extension == ".cmd"
}

// batchCommand returns the path of cmd.exe, and a command line that runs a batch file with the arguments as literal
// text. raw is the arguments as the caller quoted them. If raw has no special character it is used unchanged, because a
// batch file sees the quotes.
func batchCommand(script string, args []string, raw string) (program, line string, err error) {
	if strings.ContainsAny(raw, "\r\n") {
		return "", "", errors.New("an argument has a line break, which cmd.exe cannot pass to a batch file")
	}
	if strings.ContainsAny(raw, cmdSyntax) {
		raw = ""
		for _, arg := range args {
			raw += " " + quoteForBatch(arg)
		}
	}
	// cmd.exe expands %NAME% even in quotes, and has no escape for a %. But it keeps a % that is followed by another %,
	// and %cd:~,% expands to an empty substring of a variable that always exists. The substring syntax needs /e:on, and
	// /v:off prevents the expansion of !NAME!.
	command := strings.ReplaceAll(`"`+script+`"`+raw, "%", "%%cd:~,%")
	program = cmp.Or(os.Getenv("ComSpec"), `C:\Windows\System32\cmd.exe`)
	return program, windows.EscapeArg(program) + ` /d /e:on /v:off /s /c "` + command + `"`, nil
}

// quoteForBatch doubles each quote in the argument, because cmd.exe would read \" as the end of the quoted text.
func quoteForBatch(arg string) string {
	if plainWord.MatchString(arg) {
		return arg
	}
	return `"` + strings.ReplaceAll(backslashesBeforeQuote.ReplaceAllString(arg, "$1$1$2"), `"`, `""`) + `"`
}
