package sockdiag

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// ErrNotFound says that this network namespace has no such socket.
var ErrNotFound = errors.New("no such socket")

const (
	anyCookie        = ^uint64(0)
	anyState         = ^uint32(0)
	stateConnected   = 1  // TCP_ESTABLISHED
	stateConnecting  = 3  // TCP_SYN_RECV
	stateUnconnected = 7  // TCP_CLOSE
	stateHalfClosed  = 8  // TCP_CLOSE_WAIT
	stateListening   = 10 // TCP_LISTEN
)

// ask sends one request, and returns the data of each answer.
func ask[Request unixRequest | internetRequest](request Request, flags netlink.HeaderFlags) ([]netlink.Message, error) {
	conn, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	data, _ := binary.Append(nil, binary.NativeEndian, request) // cannot fail: the request has a fixed size
	answers, err := conn.Execute(netlink.Message{Header: netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request | flags}, Data: data})
	if errors.Is(err, unix.ENOENT) || err == nil && flags == 0 && len(answers) == 0 {
		return nil, ErrNotFound
	}
	return answers, err
}

// Unix is a Unix socket.
type Unix struct {
	// Name is the path that the socket is bound to, or the path of the listener that accepted the connection.
	Name string
	// FileInode is the inode of the file that Name led to when the socket was bound. FileDevice is the device of that
	// file, as "major:minor". Both are zero if there is no file.
	FileInode  uint32
	FileDevice string
	// Peer is the inode of the other end, or 0.
	Peer      uint32
	Listening bool
	// CannotSend is set once the other end is closed.
	CannotSend bool
}

// unixRequest and unixAnswer are struct unix_diag_req and struct unix_diag_msg, from linux/unix_diag.h.
type (
	unixRequest struct {
		Family              uint8
		_                   [3]byte
		States, Inode, Show uint32
		Cookie              uint64
	}
	unixAnswer struct {
		_, _, State, _ uint8
		Inode          uint32
		_              [8]byte
	}
)

// These choose the attributes of the answer about a Unix socket.
const showName, showFile, showPeer = 1, 2, 4

// FindUnix returns the Unix socket that has an inode.
func FindUnix(inode uint32) (Unix, error) {
	answers, err := ask(unixRequest{Family: unix.AF_UNIX, Inode: inode, Show: showName | showFile | showPeer, Cookie: anyCookie}, 0)
	if err != nil {
		return Unix{}, err
	}
	_, socket, err := decodeUnix(answers[0].Data)
	return socket, err
}

// UnixWithFiles returns, by inode, the Unix sockets that have a file.
func UnixWithFiles() (map[uint32]Unix, error) {
	answers, err := ask(unixRequest{Family: unix.AF_UNIX, States: anyState, Show: showName | showFile}, netlink.Dump)
	sockets := map[uint32]Unix{}
	for _, answer := range answers {
		inode, socket, err := decodeUnix(answer.Data)
		if err != nil {
			return nil, err
		}
		if inode != 0 && socket.FileDevice != "" { // a connection has no inode until it is accepted
			sockets[inode] = socket
		}
	}
	return sockets, err
}

func decodeUnix(data []byte) (inode uint32, socket Unix, err error) {
	const (
		nameAttribute, fileAttribute, peerAttribute, shutdownAttribute = 0, 1, 2, 6
		sendShutdown                                                   = 2
		minorBits                                                      = 20
	)
	var answer unixAnswer
	size, err := binary.Decode(data, binary.NativeEndian, &answer)
	if err != nil {
		return 0, socket, err
	}
	socket.Listening = answer.State == stateListening
	attributes, err := netlink.NewAttributeDecoder(data[size:])
	if err != nil {
		return 0, socket, err
	}
	for attributes.Next() {
		switch attributes.Type() {
		case nameAttribute:
			socket.Name = attributes.String()
		case fileAttribute:
			file := attributes.Bytes()
			device := binary.NativeEndian.Uint32(file[4:])
			socket.FileInode, socket.FileDevice = binary.NativeEndian.Uint32(file), fmt.Sprintf("%d:%d", device>>minorBits, device%(1<<minorBits))
		case peerAttribute:
			socket.Peer = attributes.Uint32()
		case shutdownAttribute:
			socket.CannotSend = attributes.Uint8()&sendShutdown != 0
		}
	}
	return answer.Inode, socket, attributes.Err()
}

// Socket is a TCP or a UDP socket. A UDP socket is Listening if it has no peer.
type Socket struct {
	Local                netip.AddrPort
	PeerPort             uint16
	Listening, Connected bool
	// Closing says that its process has closed the connection, and that only the kernel still has it.
	Closing bool
	// Inode is 0 before a process accepts the socket, and after the process closes the socket. UID is then not valid.
	Inode, UID uint32
}

// These are struct inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg, from linux/inet_diag.h.
type (
	internetID struct {
		Port, PeerPort       [2]byte
		Address, PeerAddress [16]byte
		_                    uint32
		Cookie               uint64
	}
	internetRequest struct {
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     internetID
	}
	internetAnswer struct {
		Family, State, _, _ uint8
		ID                  internetID
		_, _, _, UID, Inode uint32
	}
)

// FindTCP returns the socket that connects local to peer. If there is none, it returns the socket that listens on local.
func FindTCP(local, peer netip.AddrPort) (Socket, error) {
	request := internetRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anyState, ID: internetID{Cookie: anyCookie}}
	if local.Addr().Unmap().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], local.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], peer.Port())
	copy(request.ID.Address[:], local.Addr().Unmap().AsSlice())
	copy(request.ID.PeerAddress[:], peer.Addr().Unmap().AsSlice())
	answers, err := ask(request, 0)
	if err != nil {
		return Socket{}, err
	}
	return decode(answers[0].Data, request.Protocol)
}

// All returns, by inode, the sockets of the protocol "tcp" or "udp" that listen or are connected.
func All(protocol string) (map[uint32]Socket, error) {
	request := internetRequest{Protocol: unix.IPPROTO_TCP, States: 1<<stateConnected | 1<<stateListening}
	if protocol == "udp" {
		request = internetRequest{Protocol: unix.IPPROTO_UDP, States: 1<<stateConnected | 1<<stateUnconnected}
	}
	sockets := map[uint32]Socket{}
	return sockets, dump(request, func(socket Socket) { sockets[socket.Inode] = socket })
}

// OnPort returns the sockets of the protocol "tcp" or "udp" that have a local port, in any state.
// Older kernels leave out a TCP socket that is only bound.
func OnPort(protocol string, port uint16) (sockets []Socket, err error) {
	request := internetRequest{Protocol: unix.IPPROTO_TCP, States: anyState}
	if protocol == "udp" {
		request.Protocol = unix.IPPROTO_UDP
	}
	binary.BigEndian.PutUint16(request.ID.Port[:], port)
	err = dump(request, func(socket Socket) {
		if socket.Local.Port() == port { // the kernel does not filter sockets that are only bound
			sockets = append(sockets, socket)
		}
	})
	return sockets, err
}

// dump visits the IPv4 and IPv6 sockets that a request selects.
func dump(request internetRequest, visit func(Socket)) error {
	for _, request.Family = range []uint8{unix.AF_INET, unix.AF_INET6} {
		answers, err := ask(request, netlink.Dump)
		if err != nil {
			return err
		}
		for _, answer := range answers {
			socket, err := decode(answer.Data, request.Protocol)
			if err != nil {
				return err
			}
			visit(socket)
		}
	}
	return nil
}

func decode(data []byte, protocol uint8) (Socket, error) {
	var a internetAnswer
	if _, err := binary.Decode(data, binary.NativeEndian, &a); err != nil {
		return Socket{}, fmt.Errorf("the kernel's answer about a socket: %w", err)
	}
	address := netip.AddrFrom16(a.ID.Address)
	if a.Family == unix.AF_INET {
		address = netip.AddrFrom4([4]byte(a.ID.Address[:4]))
	}
	return Socket{
		Local: netip.AddrPortFrom(address, binary.BigEndian.Uint16(a.ID.Port[:])), PeerPort: binary.BigEndian.Uint16(a.ID.PeerPort[:]),
		Listening: a.State == stateListening || a.State == stateUnconnected && protocol == unix.IPPROTO_UDP,
		Connected: a.State == stateConnected, Inode: a.Inode, UID: a.UID,
		Closing: a.Inode == 0 && a.State != stateConnected && a.State != stateConnecting && a.State != stateHalfClosed,
	}, nil
}
