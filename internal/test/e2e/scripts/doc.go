// Package scripts tests Starlark scripts, the Seastar script and the walkthrough through the built tlv.
package scripts
