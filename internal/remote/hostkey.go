package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

// hostKeyCheck decides whether one host is the one that the user knows.
type hostKeyCheck struct {
	dialer   *Dialer
	settings settings
	pinned   ssh.PublicKey // if set, it stands in for the files
	known    *knownhosts.HostKeyDB
	// names are what the host may be filed under. As for ssh, an entry without a
	// port vouches for any port, but only the first name can show a change.
	names []string
}

func (d *Dialer) newHostKeyCheck(s settings, pinned ssh.PublicKey) (*hostKeyCheck, error) {
	files := slices.Concat(s.paths("userknownhostsfile"), s.paths("globalknownhostsfile"))
	known, err := d.knownHosts.get(strings.Join(files, "\x00"), func() (*knownhosts.HostKeyDB, error) {
		return knownhosts.NewDB(slices.DeleteFunc(files, func(file string) bool { return !isFile(file) })...)
	})
	names := slices.Compact([]string{s.address(), net.JoinHostPort(s.get("hostname"), "22")})
	if alias := s.get("hostkeyalias"); alias != "" {
		names = []string{net.JoinHostPort(alias, "22")}
	}
	return &hostKeyCheck{d, s, pinned, known, names}, err
}

// algorithms puts first the kinds of key that are on file. A host that offered
// another kind would seem to have changed its key.
func (c *hostKeyCheck) algorithms() []string {
	var onFile []string
	if c.pinned != nil {
		onFile = []string{strings.Replace(c.pinned.Type(), ssh.KeyAlgoRSA, ssh.KeyAlgoRSASHA512, 1)}
	}
	for _, name := range c.names {
		if len(onFile) == 0 {
			onFile = c.known.HostKeyAlgorithms(name)
		}
	}
	return c.settings.allowed("hostkeyalgorithms", append(onFile, ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256,
		ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA))
}

func (c *hostKeyCheck) lookUp(name string, key ssh.PublicKey) error {
	return c.known.HostKeyCallback()(name, &net.TCPAddr{}, key)
}

// plainKey is the key itself, or the one that a certificate vouches for.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

// verify returns nil if the connection may go on. It is not trusted if the key
// has changed and the configuration lets that pass.
func (c *hostKeyCheck) verify(key ssh.PublicKey) (trusted bool, err error) {
	keys := []ssh.PublicKey{plainKey(key)}
	certificate, certified := key.(*ssh.Certificate)
	if certified {
		keys = append(keys, certificate.SignatureKey)
	}
	if err := c.checkRevoked(keys); err != nil {
		return false, err
	}
	if c.pinned != nil {
		if !sameKey(c.pinned, plainKey(key)) {
			return false, errors.New("host key differs from the one that the job's caller saw")
		}
		return true, nil
	}
	if c.settings.isOn("nohostauthenticationforlocalhost") && isLoopback(c.settings.get("hostname")) {
		return true, nil
	}
	for i, name := range c.names {
		if certified && c.lookUp(name, key) == nil {
			return true, nil
		}
		err := c.lookUp(name, plainKey(key))
		if err == nil {
			return true, nil
		}
		if place := c.conflict(name, err); i == 0 && place != "" {
			changed := fmt.Errorf("host key differs from %s", place)
			if !c.settings.isOff("stricthostkeychecking") {
				return false, changed
			}
			c.dialer.warn(fmt.Sprintf("%s: %v", c.settings.get("host"), changed))
			return false, nil
		}
	}
	if !c.settings.isOff("stricthostkeychecking") && c.settings.get("stricthostkeychecking") != "accept-new" {
		return false, fmt.Errorf("host key %s is unknown (log in once with ssh, or set StrictHostKeyChecking=accept-new)",
			ssh.FingerprintSHA256(plainKey(key)))
	}
	return true, c.learn(plainKey(key))
}

// conflict names the line that holds another key for the host, if there is one.
func (c *hostKeyCheck) conflict(name string, err error) string {
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
	if !ok || len(mismatch.Want) == 0 {
		return ""
	}
	onFile := c.known.HostKeys(name)
	for _, want := range mismatch.Want {
		if slices.ContainsFunc(onFile, func(k knownhosts.PublicKey) bool { return !k.Cert && sameKey(k, want.Key) }) {
			return fmt.Sprintf("%s:%d", want.Filename, want.Line)
		}
	}
	return ""
}

func (c *hostKeyCheck) checkRevoked(keys []ssh.PublicKey) error {
	for _, key := range keys {
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](c.lookUp(c.names[0], key)); ok {
			return fmt.Errorf("host key is revoked in %s:%d", revoked.Revoked.Filename, revoked.Revoked.Line)
		}
	}
	file := c.settings.path(c.settings.get("revokedhostkeys"))
	if file == "" {
		return nil
	}
	list, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("RevokedHostKeys: %w", err)
	} else if bytes.HasPrefix(list, []byte("SSHKRL")) {
		return fmt.Errorf("RevokedHostKeys: %s is a binary list, which cannot be checked; list the keys as text", file)
	}
	for line := range bytes.Lines(list) {
		revoked, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err == nil && slices.ContainsFunc(keys, func(key ssh.PublicKey) bool { return sameKey(key, revoked) }) {
			return fmt.Errorf("host key is revoked in %s", file)
		}
	}
	return nil
}

// learn files a new host's key, and holds later connections to it.
func (c *hostKeyCheck) learn(key ssh.PublicKey) error {
	first, _ := c.dialer.learned.get(c.names[0], func() (ssh.PublicKey, error) {
		if files := c.settings.paths("userknownhostsfile"); len(files) > 0 {
			if err := c.record(files[0], key); err != nil {
				c.dialer.warn(fmt.Sprintf("%s: host key not saved: %v", c.settings.get("host"), err))
			}
		}
		return key, nil
	})
	if !sameKey(first, key) {
		return errors.New("host key changed between two connections")
	}
	return nil
}

func (c *hostKeyCheck) record(path string, key ssh.PublicKey) error {
	name := knownhosts.Normalize(c.names[0])
	if c.settings.isOn("hashknownhosts") {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		last := []byte{0}
		if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func isLoopback(name string) bool { return name == "localhost" || net.ParseIP(name).IsLoopback() }
