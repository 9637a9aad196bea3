package view

import (
	"io"
	"strings"

	"github.com/google/pprof/profile"
)

// Profile gathers samples for `go tool pprof`. It goes by names and lines, never by addresses, so
// that pprof can compare the profiles of two processes.
type Profile struct {
	profile   profile.Profile
	locations map[sourceLine]*profile.Location
}

type sourceLine struct {
	function, file string
	line           int
}

// NewProfile returns a Profile whose samples have a value for each "name/unit". The last is the default.
func NewProfile(types ...string) *Profile {
	p := &Profile{locations: map[sourceLine]*profile.Location{}}
	for _, t := range types {
		name, unit, _ := strings.Cut(t, "/")
		p.profile.SampleType = append(p.profile.SampleType, &profile.ValueType{Type: name, Unit: unit})
		p.profile.PeriodType, p.profile.Period = &profile.ValueType{Type: name, Unit: unit}, 1
	}
	p.profile.Mapping = []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}}
	return p
}

// Add adds a sample. Its frames start with the innermost.
func (p *Profile) Add(frames []Frame, labels map[string][]string, values ...int64) {
	sample := &profile.Sample{Value: values, Label: labels}
	for _, frame := range frames {
		sample.Location = append(sample.Location, p.location(frame))
	}
	p.profile.Sample = append(p.profile.Sample, sample)
}

func (p *Profile) location(frame Frame) *profile.Location {
	name := frame.FunctionName()
	if frame.Function == "" {
		name = frame.Where()
	}
	key := sourceLine{name, frame.File, frame.Line}
	if p.locations[key] == nil {
		id := uint64(len(p.locations) + 1)
		// With no system name, pprof leaves the template arguments in.
		function := &profile.Function{ID: id, Name: name, Filename: frame.File}
		location := &profile.Location{ID: id, Mapping: p.profile.Mapping[0], Line: []profile.Line{{Function: function, Line: int64(frame.Line)}}}
		p.locations[key], p.profile.Function, p.profile.Location = location, append(p.profile.Function, function), append(p.profile.Location, location)
	}
	return p.locations[key]
}

// Samples returns the number of samples.
func (p *Profile) Samples() int { return len(p.profile.Sample) }

// Write writes the profile, compressed.
func (p *Profile) Write(w io.Writer) error { return p.profile.Write(w) }
