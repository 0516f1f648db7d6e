// Package child keeps a child process from outliving a parent that is killed.
package child
