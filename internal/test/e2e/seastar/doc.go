// Package seastar tests `source seastar` through the built tlv: on an imitation of Seastar's
// shapes, and with the build tag "seastar" on Debian's real library.
package seastar
