package die

import (
	"debug/dwarf"

	"github.com/tlv/tlv/internal/base/cursor"
	"github.com/tlv/tlv/internal/base/fault"
)

// Attributes and tags that debug/dwarf has no names for.
const (
	AttrMIPSLinkageName dwarf.Attr = 0x2007 // the linkage name before DWARF 4
	AttrGNUVector       dwarf.Attr = 0x2107
	AttrGNUTemplateName dwarf.Attr = 0x2110
	attrGNUDwoName      dwarf.Attr = 0x2130
	attrGNUDwoID        dwarf.Attr = 0x2131
	attrGNURangesBase   dwarf.Attr = 0x2132
	attrGNUAddrBase     dwarf.Attr = 0x2133

	TagGNUTemplateTemplateParameter dwarf.Tag = 0x4106
	TagGNUTemplateParameterPack     dwarf.Tag = 0x4107
	TagGNUFormalParameterPack       dwarf.Tag = 0x4108
)

// form is how an attribute is encoded.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// class is what a form's number or bytes mean.
type class uint8

const (
	classUnknown class = iota
	classUnsigned
	classSigned
	classFlag
	classBlock
	classAddress
	classAddressIndex
	classOffset
	classListIndex
	classString
	classStringOffset
	classStringIndex
	classLineString
	classSupplementString
	classUnitRef
	classSectionRef
	classSupplementRef
	classSignature
)

func (f form) class() class {
	switch f {
	case formData1, formData2, formData4, formData8, formUdata:
		return classUnsigned
	case formSdata, formImplicitConst:
		return classSigned
	case formFlag, formFlagPresent:
		return classFlag
	case formBlock, formBlock1, formBlock2, formBlock4, formExprloc, formData16:
		return classBlock
	case formAddr:
		return classAddress
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return classAddressIndex
	case formSecOffset:
		return classOffset
	case formLoclistx, formRnglistx:
		return classListIndex
	case formString:
		return classString
	case formStrp:
		return classStringOffset
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		return classStringIndex
	case formLineStrp:
		return classLineString
	case formStrpSup, formGNUStrpAlt:
		return classSupplementString
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return classUnitRef
	case formRefAddr:
		return classSectionRef
	case formRefSup4, formRefSup8, formGNURefAlt:
		return classSupplementRef
	case formRefSig8:
		return classSignature
	default:
		return classUnknown
	}
}

// encoding is what the widths of forms depend on.
type encoding struct{ version, addressSize, offsetSize int }

// Widths of the forms that have no fixed one.
const (
	widthLEB   = -1
	widthOther = -2
)

func (enc encoding) width(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSup8, formRefSig8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return enc.addressSize
	case formRefAddr:
		if enc.version == 2 {
			return enc.addressSize
		}
		return enc.offsetSize
	case formStrp, formLineStrp, formSecOffset, formStrpSup, formGNURefAlt, formGNUStrpAlt:
		return enc.offsetSize
	case formSdata, formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx,
		formGNUAddrIndex, formGNUStrIndex:
		return widthLEB
	default:
		return widthOther
	}
}

// value is an attribute as it is encoded, with the unit that gives it meaning.
type value struct {
	unit   *Unit
	class  class
	width  uint8 // of a fixed-width number
	number uint64
	data   []byte
}

var errUnknownForm = fault.Unreadable.Errorf("an attribute has an unknown form")

// read decodes one attribute. An unknown form fails the cursor, since its width is unknown too.
func (enc encoding) read(c *cursor.Cursor, f form) value {
	if f == formIndirect {
		f = form(min(c.ULEB(), 0xffff))
	}
	v := value{class: f.class()}
	switch f {
	case formFlagPresent:
		v.number = 1
	case formSdata:
		v.number = uint64(c.SLEB())
	case formString:
		v.data = c.CString()
	case formData16:
		v.data = c.Bytes(16)
	case formBlock, formExprloc:
		v.data = c.Bytes(c.ULEB())
	case formBlock1:
		v.data = c.Bytes(c.Fixed(1))
	case formBlock2:
		v.data = c.Bytes(c.Fixed(2))
	case formBlock4:
		v.data = c.Bytes(c.Fixed(4))
	default:
		switch width := enc.width(f); width {
		case widthLEB:
			v.number = c.ULEB()
		case widthOther:
			c.Fail(errUnknownForm)
		default:
			v.number, v.width = c.Fixed(width), uint8(width)
		}
	}
	return v
}

// text returns the bytes of a string, wherever they are kept.
func (v value) text() ([]byte, error) {
	f := v.unit.file
	switch v.class {
	case classString:
		return v.data, nil
	case classStringOffset:
		return f.str.cstring(v.number)
	case classLineString:
		return f.lineStr.cstring(v.number)
	case classStringIndex:
		offset, err := f.strOffsets.element(v.unit.strOffsetsBase, v.number, v.unit.offsetSize)
		if err != nil {
			return nil, err
		}
		return f.str.cstring(offset)
	case classSupplementString:
		supplement, err := f.data.supplementFile()
		if err != nil {
			return nil, err
		}
		return supplement.str.cstring(v.number)
	default:
		return nil, v.wrongClass("a string")
	}
}

func (v value) address() (uint64, error) {
	switch v.class {
	case classAddress:
		return v.number, nil
	case classAddressIndex:
		return v.unit.Address(v.number)
	default:
		return 0, v.wrongClass("an address")
	}
}

// target returns the entry that a reference names.
func (v value) target() (Entry, error) {
	u := v.unit
	switch v.class {
	case classUnitRef:
		return u.entryAt(v.number)
	case classSectionRef:
		if u.section == u.file.info && v.number-u.offset < u.size() {
			return u.entryAt(v.number - u.offset)
		}
		return u.file.info.entryAt(v.number)
	case classSupplementRef:
		units, err := u.file.data.supplementUnits()
		if err != nil {
			return Entry{}, err
		}
		return units.entryAt(v.number)
	case classSignature:
		return u.typeBySignature(v.number)
	default:
		return Entry{}, v.wrongClass("a reference")
	}
}

func (v value) wrongClass(wanted string) error {
	return v.unit.section.wrap(v.unit.offset, fault.Unreadable.Errorf("an attribute in this unit should be %s, but is not", wanted))
}
