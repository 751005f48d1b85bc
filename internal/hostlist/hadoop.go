package hostlist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Environment holds the variables that Hadoop's scripts would see.
type Environment struct {
	values  map[string]string
	confDir string
	warn    func(message string)
}

// LoadEnvironment reads the process's variables, and those that hadoop-env.sh in
// the configuration folder sets. That is confDir, or else the one they name.
func LoadEnvironment(ctx context.Context, confDir string, warn func(message string)) (Environment, error) {
	if confDir != "" && !exists(confDir+"/.") {
		return Environment{}, fmt.Errorf("--config %s: no such folder", confDir)
	}
	env := Environment{values: map[string]string{}, confDir: cmp.Or(confDir, os.Getenv("HADOOP_CONF_DIR")), warn: warn}
	if home := cmp.Or(os.Getenv("HADOOP_HOME"), os.Getenv("HADOOP_PREFIX")); env.confDir == "" && home != "" {
		env.confDir = firstExisting(filepath.Join(home, "etc", "hadoop"), filepath.Join(home, "conf"))
	}
	variables := os.Environ()
	if script := filepath.Join(env.confDir, "hadoop-env.sh"); env.confDir != "" && exists(script) {
		const source = `. "$1" >&2; for name in "${!HADOOP_@}"; do printf '%s=%s\0' "$name" "${!name}"; done`
		bash := exec.CommandContext(ctx, "bash", "-c", source, "bash", script)
		bash.Env, bash.Stderr = append(variables, "HADOOP_CONF_DIR="+env.confDir), os.Stderr
		out, err := bash.Output()
		if err != nil {
			return Environment{}, fmt.Errorf("read %s: %v", script, err) //nolint:errorlint // bash's status is not ours
		}
		variables = strings.Split(string(out), "\x00")
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env.values[name] = value
	}
	return env, nil
}

// Get returns a variable's value.
func (e Environment) Get(name string) string { return e.values[name] }

// Renamed returns the name and value of a variable that Hadoop 3 renamed from
// SLAVE to WORKER. The old name, which is the one to pass, wins as it does there.
func (e Environment) Renamed(old string) (name, value string) {
	modern := strings.Replace(old, "SLAVE", "WORKER", 1)
	if e.values[old] == "" {
		return modern, e.values[modern]
	}
	if e.values[modern] != "" && e.values[modern] != e.values[old] {
		e.warn(fmt.Sprintf("%s is ignored, since %s is set", modern, old))
	}
	return old, e.values[old]
}

// Find returns the hosts in the file or the list of names, whichever is given,
// or else those of the environment. There is at least one.
func (e Environment) Find(file, names string) ([]Host, error) {
	fileSource, namesSource := "--hosts", "--hostnames"
	if file == "" && names == "" {
		fileSource, file = e.Renamed("HADOOP_SLAVES")
		namesSource, names = e.Renamed("HADOOP_SLAVE_NAMES")
	}
	switch {
	case file != "" && names != "":
		return nil, fmt.Errorf("both %s and %s give hosts; use one", fileSource, namesSource)
	case names != "":
		hosts, err := Parse(namesSource, names)
		if err == nil && len(hosts) == 0 {
			err = fmt.Errorf("no hosts in %s", namesSource)
		}
		return hosts, err
	case file != "" && strings.ContainsAny(file, ",[@:") && !exists(firstExisting(file, filepath.Join(e.confDir, file))):
		return nil, fmt.Errorf("%s %s: no such file; to name the hosts themselves, use %s", fileSource, file, namesSource)
	case file != "":
		return ReadFile(firstExisting(file, filepath.Join(e.confDir, file)))
	case e.confDir != "":
		return ReadFile(firstExisting(filepath.Join(e.confDir, "workers"), filepath.Join(e.confDir, "slaves")))
	}
	return nil, errors.New("no hosts; give --hosts FILE or --hostnames LIST, or set HADOOP_WORKERS")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// firstExisting returns the preferred path unless only the other one exists.
func firstExisting(preferred, other string) string {
	if !exists(preferred) && exists(other) {
		return other
	}
	return preferred
}
