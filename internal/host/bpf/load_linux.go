package bpf

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/kernel"
)

// The two ways in which a caller can lack the right to load BPF.
var (
	ErrNoCapabilities = errors.New("loading BPF needs CAP_BPF and CAP_PERFMON")
	ErrForbidden      = errors.New("the kernel does not permit BPF here, as in a user namespace, under a seccomp filter, or before Linux 5.11 with a low ulimit -l")
)

// load loads a BPF object into the kernel, and makes its programs use the caller's namespaces.
// The error is one line that says what the host lacks.
func load(object []byte, readKernelTypes func() (*btf.Spec, error)) (*ebpf.Collection, error) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return nil, fmt.Errorf("the BPF programs are for amd64 and arm64, not %s: %w", runtime.GOARCH, errors.ErrUnsupported)
	}
	if !permitted() {
		return nil, ErrNoCapabilities
	}
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	// Passing the kernel's types keeps the library from reading the types of every module.
	// They are not kept after the load.
	kernelTypes, err := readKernelTypes()
	if err != nil {
		return nil, fmt.Errorf("loading BPF needs the kernel's BTF: %w", err)
	}
	chooseCensus(spec, kernelTypes)
	loaded, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Programs: ebpf.ProgramOptions{KernelTypes: kernelTypes}})
	if errors.Is(err, unix.EPERM) || err != nil && forbidden() {
		return nil, ErrForbidden
	}
	if err != nil {
		return nil, explainRefusal(err, kernelRelease())
	}
	if _, err := loaded.Programs["locate_reader"].Run(nil); err != nil {
		loaded.Close()
		return nil, fmt.Errorf("running a BPF program: %w", err)
	}
	return loaded, nil
}

// readsRefused matches the verifier's words, old and new, for a function that reads kernel memory, and that the kernel
// has but withholds. This shows lockdown in a container too, where /sys/kernel/security is not mounted.
var readsRefused = regexp.MustCompile(`(unknown func|cannot use helper) bpf_probe_read`)

// explainRefusal names the reason why a kernel of this release refused a program.
func explainRefusal(err error, release string) error {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor)
	switch verifier, ok := errors.AsType[*ebpf.VerifierError](err); {
	case ok && slices.ContainsFunc(verifier.Log, readsRefused.MatchString):
		return errors.New("kernel lockdown is set to confidentiality, which forbids BPF to read kernel memory; BPF works with lockdown=integrity")
	case major < 5 || major == 5 && minor < 10:
		return fmt.Errorf("the kernel refused the BPF program, which needs Linux 5.10 or later: %w", err)
	default:
		return fmt.Errorf("the kernel refused the BPF program: %w", err)
	}
}

func kernelRelease() string {
	var system unix.Utsname
	_ = unix.Uname(&system) // it fails only on a bad address
	return unix.ByteSliceToString(system.Release[:])
}

// chooseCensus keeps, under the name "census", the variant of the census program that this kernel can load.
// It removes the programs that this kernel cannot load.
func chooseCensus(spec *ebpf.CollectionSpec, kernelTypes *btf.Spec) {
	var helpers *btf.Enum
	hasLoop := kernelTypes.TypeByName("bpf_func_id", &helpers) != nil ||
		slices.ContainsFunc(helpers.Values, func(v btf.EnumValue) bool { return v.Name == "BPF_FUNC_loop" })
	if old := spec.Programs["census_without_loop"]; old != nil && !hasLoop {
		spec.Programs["census"] = old
		delete(spec.Programs, "resources")
		delete(spec.Programs, "threads")
	}
	delete(spec.Programs, "census_without_loop")
}

// permitted checks the capabilities, so that an unprivileged caller avoids the cost of a load that would fail.
func permitted() bool {
	has := kernel.HasCapability
	return has(unix.CAP_SYS_ADMIN) || has(unix.CAP_BPF) && has(unix.CAP_PERFMON)
}

// forbidden reports whether the kernel refuses to create a small map that needs privilege.
// Where unprivileged BPF is allowed, the library can mistake a refusal for a kernel that is too old.
func forbidden() bool {
	probe, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.LRUHash, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	if err == nil {
		_ = probe.Close() // the map was never used
	}
	return errors.Is(err, unix.EPERM)
}

// terminated returns a C string without its NUL and whatever follows.
func terminated(text []byte) []byte {
	text, _, _ = bytes.Cut(text, []byte{0})
	return text
}
