package nm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/wick/wick/services/nm/internal/sandbox"
)

// firstPerson is the lowest id that a name alone may lead to. Those below are the system's.
const firstPerson = 1000

// userMap finds the Unix user for each of the cluster's.
type userMap struct{ given map[string]string }

func (c Config) unixUsers() (*userMap, error) {
	switch {
	case !c.RunAsUsers && len(c.UserMap) > 0:
		return nil, errors.New("WICK_USER_MAP is set, so set WICK_RUN_AS_USERS=true as well")
	case !c.RunAsUsers:
		return nil, nil
	case os.Geteuid() != 0:
		return nil, errors.New("WICK_RUN_AS_USERS needs a wick-nm that runs as root")
	}
	users := &userMap{c.UserMap}
	for name := range c.UserMap {
		if _, err := users.lookUp(name); err != nil {
			return nil, err
		}
	}
	return users, nil
}

// lookUp returns nil if containers run as the node's user.
func (m *userMap) lookUp(name string) (*sandbox.User, error) {
	if m == nil {
		return nil, nil
	}
	target, mapped := m.given[name]
	if !mapped {
		account, err := user.Lookup(name)
		if err != nil {
			return nil, fmt.Errorf("it runs each user as a Unix user, and has none for %.80q; add one, or give a number in its WICK_USER_MAP", name)
		}
		found := unixUser(account)
		if found.UID < firstPerson {
			return nil, fmt.Errorf("its Unix user %.80q is the system's, with id %d; name another in its WICK_USER_MAP", name, found.UID)
		}
		return found, nil
	}
	account, err := user.Lookup(target)
	if _, notNumber := strconv.ParseUint(target, 10, 31); notNumber == nil {
		if account, err = user.LookupId(target); err != nil {
			account, err = &user.User{Uid: target, Gid: target}, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("WICK_USER_MAP: for %s: %w; give a Unix user's name or number", name, err)
	}
	if found := unixUser(account); found.UID != 0 {
		return found, nil
	}
	return nil, fmt.Errorf("WICK_USER_MAP would run %s as root; give another Unix user", name)
}

func unixUser(account *user.User) *sandbox.User {
	number := func(id string) uint32 {
		n, _ := strconv.ParseUint(id, 10, 32) // on Unix they are numbers
		return uint32(n)
	}
	found := &sandbox.User{UID: number(account.Uid), GID: number(account.Gid), Home: account.HomeDir}
	groups, _ := account.GroupIds() // a bare number has none
	for _, id := range groups {
		found.Groups = append(found.Groups, number(id))
	}
	return found
}

// handOver makes each path a user's, with all beneath it. One that is theirs already is left alone, since their
// containers may be changing it.
func handOver(to *sandbox.User, paths ...string) error {
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err == nil && ownerOf(info) != to.UID {
			err = chownTree(to, path, info.IsDir())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// chownTree leaves the top for last, so that its user cannot enter a tree that is being walked.
func chownTree(to *sandbox.User, path string, isDir bool) error {
	if isDir {
		root, err := os.OpenRoot(path)
		if err != nil {
			return err
		}
		defer root.Close()
		err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			return root.Lchown(name, int(to.UID), int(to.GID))
		})
		if err != nil {
			return err
		}
	}
	return os.Lchown(path, int(to.UID), int(to.GID))
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }
