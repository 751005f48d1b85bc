package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"pipemr/internal/testkit"
	"pipemr/internal/testkit/sshd"
)

func (s site) newKey(name string) (path, public string) {
	public, err := sshd.NewKey(s.Dir+"/"+name, "ed25519")
	s.must(err)
	return s.Dir + "/" + name, public
}

func (s site) keygen(args ...string) {
	testkit.Output(s, s.Dir, "", append([]string{"ssh-keygen", "-q"}, args...)...)
}

func (s site) greet() testkit.Result { return s.run("", "--hostnames", "h", "echo", "in") }

func TestHostKeysAreJudgedAsSSHDoes(t *testing.T) {
	s := newSite(t, sshd.Options{HostKeys: []string{"ed25519", "ecdsa", "rsa"}})
	name, key := fmt.Sprintf("[127.0.0.1]:%d ", s.Port), s.read(s.Dir+"/host_ed25519.pub")
	_, other := s.newKey("other")
	for _, c := range []struct{ known, setting, refusal string }{
		{name + key, "", ""},
		{name + s.read(s.Dir+"/host_rsa.pub"), "", ""},
		{name + s.read(s.Dir+"/host_ecdsa.pub"), "", ""},
		{"junk\n" + name + other + "\n" + name + key, "", ""},
		{"127.0.0.1 " + key, "", ""},
		{"alias " + key, "HostKeyAlias alias", ""},
		{"", "", "is unknown"},
		{"127.0.0.1 " + other, "", "is unknown"},
		{"", "NoHostAuthenticationForLocalhost yes", ""},
		{"\n" + name + other, "", "host key differs from " + s.KnownHosts + ":2; command not run"},
		{name + other, "StrictHostKeyChecking accept-new", "differs"},
		{name + other, "StrictHostKeyChecking no", ""},
		{name + key + "@revoked * " + key, "", "revoked"},
		{name + key, "RevokedHostKeys " + s.Dir + "/host_ed25519.pub", "revoked"},
	} {
		s.write(s.KnownHosts, c.known)
		client := s.configured(c.setting)
		result := client.greet()
		config := strings.TrimPrefix(client.env[len(client.env)-1], "HADOOP_SSH_OPTS=-F ")
		oracle := testkit.Run(t, "", "", "ssh", "-F", config, "-o", "BatchMode=yes", "-o", "KexAlgorithms=curve25519-sha256", "h", "true")
		if accepted := result.Stdout == "h: in\n"; accepted != (c.refusal == "") || accepted != (oracle.Status == 0) || !strings.Contains(result.Stderr, c.refusal) {
			t.Errorf("%+v:\nslaves: %+v\nssh: %+v", c, result, oracle)
		}
	}
}

func TestNewHostKeysAreSavedOnceIfAllowed(t *testing.T) {
	s := newSite(t, sshd.Options{})
	file := s.Dir + "/new folder/known hosts"
	place := fmt.Sprintf("UserKnownHostsFile %q", file)
	s.configured(place, "StrictHostKeyChecking accept-new", "HashKnownHosts yes").output("", "--hostnames", "h[1-4]", "true")
	if saved := s.read(file); !strings.HasPrefix(saved, "|1|") || strings.Count(saved, "\n") != 1 {
		t.Errorf("saved %q", saved)
	}
	s.equal(s.configured(place).greet().Stdout, "h: in\n")
}

func TestCertificates(t *testing.T) {
	s := newSite(t, sshd.Options{})
	authority, public := s.newKey("authority")
	user, _ := s.newKey("user")
	host, hostKey := s.newKey("host")
	s.keygen("-s", authority, "-I", "user", "-n", s.User, user+".pub")
	s.keygen("-s", authority, "-I", "host", "-h", "-n", "127.0.0.1", host+".pub")
	certified := sshd.ForTest(t, sshd.Options{Settings: []string{"HostKey " + host, "HostCertificate " + host + "-cert.pub", "TrustedUserCAKeys " + authority + ".pub"}, HostKeys: []string{"ecdsa"}})
	client := s.configured(fmt.Sprint("Port ", certified.Port), "IdentityFile "+user)
	for _, known := range []string{"@cert-authority * " + public, "127.0.0.1 " + hostKey} {
		s.write(s.KnownHosts, known)
		s.equal(s.fails(client.greet(), 0, ""), "h: in\n")
	}
	s.write(s.KnownHosts, "@cert-authority * "+public+"\n@revoked * "+public)
	s.fails(client.greet(), 1, "revoked")
}

func TestAgentAndKeyFiles(t *testing.T) {
	s := newSite(t, sshd.Options{})
	testkit.Need(t, "ssh-agent", "ssh-add")
	socket := s.Dir + "/agent"
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	ready, err := agent.StdoutPipe()
	s.must(err)
	s.must(agent.Start())
	t.Cleanup(func() { _ = agent.Process.Kill(); _ = agent.Wait() })
	_, err = ready.Read(make([]byte, 1000))
	s.must(err)
	add := func(key string) { testkit.Output(t, "", "", "env", "SSH_AUTH_SOCK="+socket, "ssh-add", "-q", key) }
	client := s.configured("IdentityAgent SSH_AUTH_SOCK").with("SSH_AUTH_SOCK=" + socket)

	s.equal(client.greet().Stdout, "h: in\n") // an empty agent must not hide the file
	for i := range 7 {
		wrong, _ := s.newKey(fmt.Sprint("wrong", i))
		add(wrong)
	}
	s.equal(client.greet().Stdout, "h: in\n") // nor must a full one

	s.write(s.Dir+"/unlocked", s.read(s.Identity))
	s.must(os.Chmod(s.Dir+"/unlocked", 0o600))
	s.keygen("-p", "-a", "1", "-N", "secret", "-f", s.Identity)
	s.fails(client.greet(), 1, "too many keys")
	before := strings.Count(s.Logged(), "[preauth]")
	s.fails(s.configured("IdentityAgent "+socket, "IdentitiesOnly yes").run("", "--hostnames", "h", "true"), 1, "permission denied", "needs a passphrase")
	add(s.Dir + "/unlocked")
	s.equal(client.greet().Stdout, "h: in\n")
	if strings.Count(s.Logged(), "[preauth]") > before+2 {
		t.Errorf("a failed login was repeated:\n%s", s.Logged())
	}

	probe := []string{"--hostnames", "h", "--raw", "ssh-add", "-l", "2>&1", "|", "grep", "-c", "ED25519"}
	s.equal(client.run("", probe...).Stdout, "0\n")
	s.equal(s.configured("IdentityAgent "+socket, "ForwardAgent yes").output("", probe...), "8\n")
}

func TestConfigurationIsReadBySSH(t *testing.T) {
	s := newSite(t, sshd.Options{Settings: []string{"AcceptEnv COLOR SHAPE"}})
	s.must(os.Rename(s.Identity, s.Dir+"/key-127.0.0.1"))
	client := s.configured("Match originalhost a,b exec true", "IdentityFile "+s.Dir+"/key-%h", "SetEnv COLOR=red REFUSED=1", "SendEnv SH*").with("SHAPE=round")
	s.equal(s.fails(client.run("", "--hostnames", "b c", "echo", "$COLOR", "$SHAPE"), 1, "c: permission denied"), "b: red round\n")
	s.fails(s.configured("NoSuchOption yes").greet(), 1, "nosuchoption")
}

func TestEmptyEnvironment(t *testing.T) {
	s := newSite(t, sshd.Options{})
	s.equal(testkit.Output(t, "", "", "env", "-i", s.Env(), testkit.Root()+"/bin/slaves", "--hostnames", "h", "echo", "in"), "h: in\n")
}

func TestWithoutSSHInstalled(t *testing.T) {
	s := newSite(t, sshd.Options{})
	client := s.with("PATH="+testkit.Root()+"/bin", "HADOOP_SSH_OPTS=-i "+s.Identity+" -oUserKnownHostsFile="+s.KnownHosts)
	s.equal(client.output("", "--hostnames", fmt.Sprint("127.0.0.1:", s.Port), "--raw", "echo", "in"), "in\n")
}

func TestProxies(t *testing.T) {
	s := newSite(t, sshd.Options{})
	first, second := sshd.ForTest(t, sshd.Options{}), sshd.ForTest(t, sshd.Options{})
	jumps := first.ConfigFor("first") + second.ConfigFor("second")
	s.equal(s.configured(jumps, "Host h*", "ProxyJump first,second").output("", "--hostnames", "h[1-20]", "--raw", "printf", "x"), strings.Repeat("x", 20))
	s.equal(fmt.Sprint(strings.Count(first.Logged(), "Accepted"), strings.Count(second.Logged(), "Accepted")), "1 1")
	s.equal(s.configured(jumps, "Host h", "ProxyCommand ssh -F "+first.Config+" -W %h:%p first").greet().Stdout, "h: in\n")
	s.fails(s.configured("Host *", "ProxyJump h").greet(), 1, "in a circle")

	s.write(first.KnownHosts, "")
	s.fails(s.configured(jumps, "Host h", "ProxyJump first").greet(), 1, "jump host first: host key")
}

func TestBusyServerIsTriedAgain(t *testing.T) {
	s := newSite(t, sshd.Options{Settings: []string{"MaxStartups 3"}})
	s.equal(s.output("", "--hostnames", "h[1-12]", "--raw", "printf", "x"), strings.Repeat("x", 12))
}

func TestSilentServerTimesOut(t *testing.T) {
	s := newSite(t, sshd.Options{})
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	defer silent.Close()
	host := silent.Addr().String()
	s.fails(s.run("", "--hostnames", host, "--connect-timeout", "0.2", "true"), 1, "timed out after 200ms; command not run")
	s.fails(s.configured("ConnectTimeout 1", "Host "+"127.0.0.1", "ProxyJump j").run("", "--hostnames", host, "true"), 1, "timed out after 1s")
}
