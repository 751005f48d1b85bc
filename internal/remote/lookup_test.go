package remote

import (
	"os"
	"reflect"
	"testing"

	"pipemr/internal/hostlist"
	"pipemr/internal/testkit"
)

func TestSharedAnswersAreThoseThatSSHGivesForEachHost(t *testing.T) {
	testkit.Need(t, "ssh")
	dir := t.TempDir()
	hosts, _ := hostlist.Parse("", "first n[1-3] me@n4 n5:2 n10 N6 a.lab b.lab 10.0.0.[1-2]")
	if err := os.WriteFile(dir+"/more", []byte("Host n2\nPort 7\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for config, shared := range map[string]bool{
		"": true,
		"Host n* !n3\nHostName %h.example\nUserKnownHostsFile /k/%h-%n\nhOsT=*.lab\nUser lab": true,
		"Host n?\nHostName n1\nHost 10.*\nProxyJump j":                                        true,
		"Host n*\nInclude " + dir + "/mor*":                                                   true,
		"Match host n2,b.lab\nPort 7":                                                         false,
		"Host \"n2\"\nPort 7":                                                                 false,
		"UserKnownHostsFile /k/%C":                                                            false,
	} {
		if err := os.WriteFile(dir+"/config", []byte(config+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		l := newLookup([]string{"-q", "-F", dir + "/config"})
		for _, host := range hosts {
			got, err := l.settings(t.Context(), host)
			want, wantErr := l.ask(t.Context(), host)
			if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s under %q: %v, %v\n%v\n%v", host, config, err, wantErr, got, want)
			}
		}
		if l.byName != shared {
			t.Errorf("%q: shared is %v", config, l.byName)
		}
	}
}
