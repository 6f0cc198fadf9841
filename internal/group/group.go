// Package group lists the members of the kernel's own process groupings: cgroups and job objects.
// A group that cannot be read gives an error, never an empty list. The error wraps fs.ErrNotExist if
// there is no such group, and errors.ErrUnsupported on a system that has none of that kind.
package group
