package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/proctreeexporter/proctree_exporter/internal/host/blocking"
	"github.com/proctreeexporter/proctree_exporter/internal/host/sockdiag"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// wantedPath is the file or folder of a search.
type wantedPath struct {
	path    string
	missing bool
	// linked is set for a file that has several hard links.
	linked *unix.Statx_t
}

// pathSearch compares names, and not inodes, because it must not ask the file system of each open file.
type pathSearch struct {
	wantedPath
	ours  mountTable
	place place
	// sockets has the Unix sockets that have a file, by inode.
	sockets map[uint32]sockdiag.Unix
	// tables has the mountTable of each mount namespace that was seen, by the target of its link.
	tables sync.Map
}

func (s *procfs) searchPath(ctx context.Context, name string) (*Search, error) {
	m, err := s.mount()
	if err != nil {
		return nil, err
	}
	if !path.IsAbs(name) {
		here, err := workingDirectory()
		if err != nil {
			return nil, err
		}
		name = here + "/" + name // path.Join would remove a ".." that follows a link
	}
	found, search := s.newSearch(m), &pathSearch{}
	search.wantedPath, err = blocking.Call(ctx, &s.resolveGuard, name, func() (wantedPath, error) { return resolve(name, maxLinks) })
	if err != nil {
		search.path, found.Gaps = path.Clean(name), []error{errUnresolved(err)}
	}
	found.Path, found.PathMissing = search.path, search.missing

	mountinfo, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	search.ours = parseMountTable(string(mountinfo), "/")
	search.place = search.ours.locate(search.path)
	if namespace, err := os.Readlink("/proc/self/ns/mnt"); err == nil {
		search.tables.Store(namespace, search.ours)
	}
	for point := range search.ours {
		if point != search.path && isWithin(point, search.path) {
			found.Unclaimed = append(found.Unclaimed, Use{Kind: UseMount, Path: point})
		}
	}
	if search.sockets, err = sockdiag.UnixWithFiles(); err != nil {
		found.Gaps = append(found.Gaps, fmt.Errorf("the kernel does not list its Unix sockets: %w", err))
	}
	return found, s.search(ctx, m, found, searchGoal{look: search.look})
}

// workingDirectory asks no file system, unlike os.Getwd, and also names a directory that is deleted.
func workingDirectory() (string, error) {
	if here, err := unix.Getwd(); err == nil {
		return here, nil
	}
	here, err := os.Readlink("/proc/self/cwd")
	return strings.TrimSuffix(here, deletedMark), err
}

// resolve follows the links of an absolute path. If the end of the path is deleted, it follows those that are left.
func resolve(name string, linksLeft int) (wantedPath, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil {
		var file unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, resolved, unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_NLINK, &file)
		if err == nil && file.Mode&unix.S_IFMT == unix.S_IFREG && file.Nlink > 1 {
			return wantedPath{path: resolved, linked: &file}, nil
		}
		return wantedPath{path: resolved}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) || linksLeft == 0 {
		return wantedPath{}, err
	}
	parent, last := path.Split(strings.TrimRight(name, "/"))
	folder, err := resolve(parent, linksLeft)
	if err != nil {
		return wantedPath{}, err
	}
	resolved = path.Join(folder.path, last)
	if target, err := os.Readlink(resolved); err == nil {
		if !path.IsAbs(target) {
			target = folder.path + "/" + target
		}
		return resolve(target, linksLeft-1)
	}
	return wantedPath{path: resolved, missing: true}, nil
}

func (s *pathSearch) look(dir processDir, fds *descriptorLister) (uses []Use, err error) {
	theirs, err := s.tableOf(dir)
	if err != nil {
		return nil, err
	}
	consider := func(kind UseKind, link, target string) {
		if use, holds := s.use(dir, theirs, link, target); holds {
			use.Kind = kind
			if kind == UseFile && dir.hasLock(link) {
				use.Kind = UseLock
			}
			uses = append(uses, use)
		}
	}
	var failure error
	for link, kind := range map[string]UseKind{"cwd": UseDirectory, "root": UseRoot, "exe": UseExecutable} {
		if target, err := dir.link(link); err == nil {
			consider(kind, link, target)
		} else if fileReason(err) != ReasonNone {
			failure = err
		}
	}
	err = fds.each(dir, "fd", func(number string, target []byte) bool {
		consider(UseFile, "fd/"+number, string(target))
		if socket, hasFile := s.sockets[socketInode(target)]; hasFile && s.coversSocket(theirs, socket) {
			uses = append(uses, Use{Kind: UseSocket, Path: socket.Name})
		}
		return true
	})
	mapped, mapsErr := dir.mappedFiles()
	for target, link := range mapped {
		if name := strings.TrimSuffix(target, deletedMark); !slices.ContainsFunc(uses, func(u Use) bool { return u.Path == name }) {
			consider(UseMapped, link, target)
		}
	}
	return uses, cmp.Or(failure, err, mapsErr)
}

// mappedFiles returns the files that a process has mapped into its memory, each with one link that leads to it.
func (dir processDir) mappedFiles() (map[string]string, error) {
	const maxMaps = 64 << 20
	maps, err := dir.file("maps", maxMaps)
	files := map[string]string{}
	for line := range strings.SplitSeq(maps, "\n") {
		if at := strings.IndexByte(line, '/'); at > 0 { // the columns before the path have no slash
			addresses, _, _ := strings.Cut(line, " ")
			files[strings.ReplaceAll(line[at:], `\012`, "\n")] = "map_files/" + addresses
		}
	}
	return files, err
}

// tableOf returns the mounts that give meaning to the links of a process.
func (s *pathSearch) tableOf(dir processDir) (mountTable, error) {
	namespace, err := dir.link("ns/mnt")
	if err != nil {
		return nil, err
	}
	if table, known := s.tables.Load(namespace); known {
		return table.(mountTable), nil
	}
	root, err := dir.link("root")
	if err != nil {
		return nil, err
	}
	mountinfo, err := dir.file("mountinfo", maxMountinfo)
	table := parseMountTable(mountinfo, root)
	if err == nil && root == "/" { // after chroot, a process sees only some of the mounts of its namespace
		s.tables.Store(namespace, table)
	}
	return table, err
}

// use reports whether one link of a process leads to the wanted path.
func (s *pathSearch) use(dir processDir, theirs mountTable, link, target string) (Use, bool) {
	if !path.IsAbs(target) || strings.HasPrefix(target, "/memfd:") { // a pipe, a socket or the like
		return Use{}, false
	}
	if name, marked := strings.CutSuffix(target, deletedMark); marked && s.covers(theirs, name) {
		if file, err := dir.statx(link); err != nil || file.Nlink == 0 {
			return Use{Path: name, Deleted: true}, true
		}
	}
	if s.covers(theirs, target) {
		return Use{Path: target}, true
	}
	if s.linked == nil {
		return Use{}, false
	}
	file, err := dir.statx(link)
	return Use{Path: target}, err == nil && file.Ino == s.linked.Ino && file.Dev_major == s.linked.Dev_major && file.Dev_minor == s.linked.Dev_minor
}

// covers reports whether a name, as a process with those mounts sees it, is the wanted path or lies below it.
func (s *pathSearch) covers(theirs mountTable, name string) bool {
	at := theirs.locate(name)
	if at.device != "" && at.device == s.place.device && isWithin(at.path, s.place.path) {
		return true // perhaps under another name, through a bind mount
	}
	// The name may be on a file system that is mounted below the path. In a container, the same name may be another file.
	return isWithin(name, s.path) && (at.device == "" || at == s.ours.locate(name))
}

// coversSocket is covers for the file of a socket. A relative name does not say where that file is, but the device does if
// a whole file system is wanted. That is also the case in which the socket matters, because it prevents an unmount.
func (s *pathSearch) coversSocket(theirs mountTable, socket sockdiag.Unix) bool {
	return s.place == place{socket.FileDevice, "/"} || path.IsAbs(socket.Name) && s.covers(theirs, path.Clean(socket.Name))
}

func (dir processDir) hasLock(link string) bool {
	info, _ := dir.file("fdinfo"+strings.TrimPrefix(link, "fd"), 1024) // without it, the file is only known to be open
	return lockLine.MatchString(info)
}
