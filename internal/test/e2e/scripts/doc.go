// Package scripts tests Starlark scripts and the walkthrough through the built tlv.
package scripts
