package settings

import (
	"errors"
	"maps"
	"strings"
)

// Nothing in a key's name says whether its value is secret. So only the values of declared keys are shown or
// recorded, and a declared key holds no secret: a location refuses a password, and a master loses its own.

// Hidden is shown in place of a value that may be secret.
const Hidden = "*********(redacted)"

var (
	// passwordForm matches scheme://user:password@, whose password may hold a slash, and not a port and a path with an @.
	passwordForm = pattern(`://[^/:@]*:(\d*[^\d/].*|\d+)@`)
	tokenForm    = pattern(`([^/:,])/[^,]+`) // after a standalone master's address
	userForm     = pattern(`[^/,]*@`)
)

// LocationKey declares a path or a URL, or a list of them.
func LocationKey(name, doc string) Key[string] {
	return declare(Description{name, "text", "", doc}, func(text string) (string, error) {
		if passwordForm().MatchString(text) {
			return "", errors.New("its URL holds a password, which Wick would not use and must not record; take it out, and pass credentials with --env")
		}
		return text, nil
	})
}

// WithoutUser returns a master without the user, password or token of its servers.
func WithoutUser(master string) string {
	master = userForm().ReplaceAllString(master, "")
	if strings.HasPrefix(strings.TrimSpace(master), "spark://") {
		master = tokenForm().ReplaceAllString(master, "$1")
	}
	return master
}

// Split returns the settings that may be recorded, and those that must travel as secrets.
func (s Settings) Split() (declared, others Settings) {
	declared, others = Settings{}, Settings{}
	for key, value := range s {
		if key == Master.Name() {
			value = WithoutUser(value)
		}
		if isPublic(key, value) {
			declared[key] = value
		} else {
			others[key] = value
		}
	}
	return declared, others
}

// Redacted returns a copy that is fit to show. Apply it to what was stored too, since an earlier release hid less.
func (s Settings) Redacted() Settings {
	shown := maps.Clone(s)
	for key, value := range s {
		if !isPublic(key, value) {
			shown[key] = Hidden
		}
	}
	return shown
}

func isPublic(key, value string) bool {
	declared, known := registry[key]
	if key == Master.Name() {
		return WithoutUser(value) == value
	}
	return known && (!passwordForm().MatchString(value) || declared.check(value) == nil)
}
