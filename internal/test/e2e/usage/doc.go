// Package usage tests the built tlv as people and scripts use it: flags, files of commands,
// exit statuses, the prompt, questions across threads, top and inspect.
package usage
