// Package editor tests `tlv dap` as editors use it.
package editor
