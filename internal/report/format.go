package report

// Format is a way to write a census.
type Format string

// The formats.
const (
	FormatTree    Format = "tree"
	FormatJSON    Format = "json"
	FormatProm    Format = "prom" // made by Textfile, and not from a document
	FormatCIMJSON Format = "cim-json"
	FormatCIMCSV  Format = "cim-csv"
)

// IsCIM reports whether the format stands in for Win32_Process.
func (f Format) IsCIM() bool { return f == FormatCIMJSON || f == FormatCIMCSV }

// Encode writes the census that a query gave.
func (c *Census) Encode(f Format, q Query, coloured bool) ([]byte, error) {
	switch {
	case f == FormatTree:
		return c.Tree(coloured), nil
	case f == FormatCIMCSV:
		return cimCSV(c.cim(q.Zombies)), nil
	case f == FormatCIMJSON:
		return JSON(c.cim(q.Zombies))
	case q.Orphans && !q.Zombies:
		return JSON(c.Orphans())
	default:
		return JSON(c)
	}
}

// Caveats lists what a format has no place to say.
func (c *Census) Caveats(f Format) (caveats []string) {
	if !f.IsCIM() {
		return nil
	}
	for _, r := range c.Restricted {
		caveats = append(caveats, r.Warning())
	}
	if !c.Cmdlines {
		caveats = append(caveats, "CommandLine and ExecutablePath are null, as the exporter runs without --web.expose-cmdline")
	}
	return caveats
}
