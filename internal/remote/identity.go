package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// identity is a key that the configuration names.
type identity struct {
	public  ssh.PublicKey // nil if unknown
	signer  ssh.Signer    // nil if only an agent can sign with it
	problem string        // why there is no signer, unless the file is just absent
}

func loadIdentity(path string) identity {
	data, err := os.ReadFile(path)
	if err == nil {
		var signer ssh.Signer
		if signer, err = ssh.ParsePrivateKey(data); err == nil {
			return identity{public: signer.PublicKey(), signer: signer}
		}
	}
	id := identity{public: cmp.Or(readPublicKey(path+".pub"), readPublicKey(path))}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		id.public = cmp.Or(locked.PublicKey, id.public)
		id.problem = path + " needs a passphrase: load it with ssh-add"
	} else if !errors.Is(err, fs.ErrNotExist) {
		id.problem = fmt.Sprintf("%s cannot be used: %v", path, err)
	}
	return id
}

func readPublicKey(path string) ssh.PublicKey {
	data, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	return key
}

// agentSocket is the path of the agent that the configuration chooses, or "".
func agentSocket(s settings) string {
	name := s.get("identityagent")
	if s["identityagent"] == nil || name == "SSH_AUTH_SOCK" {
		return os.Getenv("SSH_AUTH_SOCK")
	} else if strings.HasPrefix(name, "$") {
		return os.ExpandEnv(name)
	}
	return s.path(name)
}

// keyring lists the keys to offer, and what kept others off the list.
type keyring struct {
	signers  []ssh.Signer
	problems []string
}

// keys gathers all of a host's keys in one list, since x/crypto tries only one.
// The configured ones come first: a server hangs up after six wrong keys.
func (d *Dialer) keys(s settings) keyring {
	var ring keyring
	if s.isOff("pubkeyauthentication") {
		return keyring{problems: []string{"PubkeyAuthentication is off"}}
	}
	// Like ssh, carry on without an agent that is not there.
	inAgent, _ := d.agents.get(agentSocket(s), func() ([]ssh.Signer, error) {
		conn, err := net.Dial("unix", agentSocket(s))
		if err != nil {
			return nil, err
		}
		d.closeLater(conn)
		return agent.NewClient(conn).Signers()
	})
	var certificates []string
	for _, name := range s["certificatefile"] {
		certificates = append(certificates, s.path(name))
	}
	for _, name := range s["identityfile"] {
		path := s.path(name)
		id, _ := d.identities.get(path, func() (identity, error) { return loadIdentity(path), nil })
		if id.public == nil {
			ring.note(id.problem)
			continue
		}
		certificates = append(certificates, path+"-cert.pub")
		matches := slices.DeleteFunc(slices.Clone(inAgent), func(key ssh.Signer) bool {
			return !sameKey(plainKey(parsed(key.PublicKey())), id.public)
		})
		if id.signer != nil {
			ring.add(id.signer)
		} else if len(matches) == 0 {
			ring.note(id.problem)
		}
		ring.add(matches...)
	}
	if !s.isOn("identitiesonly") {
		ring.add(inAgent...)
	}
	for _, path := range certificates {
		if certificate, ok := readPublicKey(path).(*ssh.Certificate); ok {
			ring.certify(certificate)
		}
	}
	return ring
}

// parsed turns an agent's opaque key into one whose type shows a certificate.
func parsed(key ssh.PublicKey) ssh.PublicKey {
	full, _ := ssh.ParsePublicKey(key.Marshal())
	return cmp.Or(full, key)
}

func (r *keyring) index(key ssh.PublicKey) int {
	return slices.IndexFunc(r.signers, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), key) })
}

func (r *keyring) add(signers ...ssh.Signer) {
	for _, signer := range signers {
		if r.index(signer.PublicKey()) < 0 {
			r.signers = append(r.signers, signer)
		}
	}
}

func (r *keyring) note(problem string) {
	if problem != "" {
		r.problems = append(r.problems, problem)
	}
}

// certify offers a certificate ahead of the key that it is for.
func (r *keyring) certify(certificate *ssh.Certificate) {
	if i := r.index(certificate.Key); i >= 0 && r.index(certificate) < 0 {
		if signer, err := ssh.NewCertSigner(certificate, r.signers[i]); err == nil {
			r.signers = slices.Insert(r.signers, i, signer)
		}
	}
}

// refusal explains a failed login.
func (r *keyring) refusal(user string, cause error) error {
	reason := fmt.Sprintf("keys offered: %d", len(r.signers))
	if text := cause.Error(); strings.Contains(text, "Too many authentication failures") {
		reason = "too many keys were offered: set IdentityFile and IdentitiesOnly"
	} else if !strings.Contains(text, "unable to authenticate") {
		return fmt.Errorf("log in as %s: %w", user, cause)
	}
	return fmt.Errorf("permission denied for %s (%s)", user, strings.Join(append([]string{reason}, r.problems...), "; "))
}
