package report

import "slices"

// Format is a way to write a census.
type Format string

// The formats.
const (
	FormatTree    Format = "tree"
	FormatJSON    Format = "json"
	FormatProm    Format = "prom" // made from the metrics, and not from a document
	FormatCIMJSON Format = "cim-json"
	FormatCIMCSV  Format = "cim-csv"
)

// IsCIM reports whether the format imitates Win32_Process.
func (f Format) IsCIM() bool { return f == FormatCIMJSON || f == FormatCIMCSV }

// Selection says which processes a census lists.
// If any field is set, the census lists only the orphans, the zombies, or both.
type Selection struct{ Orphans, Zombies bool }

// Encode returns the census in format f. listed is the selection that the census was made with.
func (c *Census) Encode(f Format, listed Selection, coloured bool) ([]byte, error) {
	switch {
	case f == FormatTree:
		return c.Tree(coloured), nil
	case f == FormatCIMCSV:
		return cimCSV(c.cim(listed.Zombies)), nil
	case f == FormatCIMJSON:
		return JSON(c.cim(listed.Zombies))
	case listed.Orphans && !listed.Zombies:
		return JSON(c.Orphans())
	default:
		return JSON(c)
	}
}

// Caveats returns the warnings about the census that format f has no field for.
func (c *Census) Caveats(f Format, listed Selection) (caveats []string) {
	if f == FormatTree && listed.Orphans && len(c.Processes) == 0 {
		return []string{"only an exporter that has seen a parent end can find all its orphans; for older leaks, look for many copies of a program in the whole census"}
	}
	if !f.IsCIM() {
		return nil
	}
	for _, r := range c.Restricted {
		if r != ZombieLimit || listed.Zombies { // otherwise the list has no zombies anyway
			caveats = append(caveats, r.Warning())
		}
	}
	if !c.Cmdlines {
		caveats = append(caveats, "CommandLine and ExecutablePath are null, as the exporter runs without --web.expose-cmdline")
	}
	if slices.ContainsFunc(c.Processes, func(p Process) bool { return p.CmdlineCut }) {
		caveats = append(caveats, "the exporter has cut the longest command lines short; a census on that host gives them whole")
	}
	return caveats
}
