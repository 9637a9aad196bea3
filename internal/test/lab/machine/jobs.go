package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Job is one program for the machine to run.
type Job struct {
	Name  string // the package, or empty for a plain command
	Args  []string
	Dir   string
	Files []string // to copy in first
}

// commandJob runs a command, with every file that it names.
func commandJob(args []string) ([]Job, error) {
	dir, err := os.Getwd()
	job := Job{Args: args, Dir: dir}
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() && filepath.IsLocal(arg) {
			job.Files = append(job.Files, filepath.Join(dir, arg))
		}
	}
	return []Job{job}, err
}

// testJobs cross-compiles the tests of the packages into dir.
func testJobs(ctx context.Context, o options, patterns []string, dir string) ([]Job, error) {
	const format = "{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}} {{.Dir}}{{end}}"
	tags := "-tags="
	if o.extensions {
		tags += "extensions"
	}
	list, err := goCommand(ctx, append([]string{"list", tags, "-f", format}, patterns...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	var jobs []Job
	var compilers errgroup.Group
	compilers.SetLimit(o.cpus)
	for line := range strings.Lines(string(list)) {
		name, packageDir, _ := strings.Cut(strings.TrimSpace(line), " ")
		binary := filepath.Join(dir, "tests", name+".test")
		compilers.Go(goCommand(ctx, "test", "-c", "-vet=off", "-ldflags=-w", tags, "-o", binary, name).Run)
		// A test's own time-out comes first, because it prints where the test is stuck.
		args := append([]string{binary, "-test.paniconexit0", "-test.timeout=" + (o.timeout * 8 / 10).String()}, o.testFlags...)
		jobs = append(jobs, Job{Name: name, Args: args, Dir: packageDir, Files: []string{binary}})
	}
	if err := compilers.Wait(); err != nil {
		return nil, fmt.Errorf("compiling the tests: %w", err)
	}
	if len(jobs) == 0 {
		return nil, errors.New("none of the packages has tests")
	}
	return jobs, nil
}

func goCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	return cmd
}

// sources lists the top of the checkout, without its history and its products.
func sources(root string) ([]string, error) {
	entries, err := os.ReadDir(root)
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); name != ".git" && name != "bin" && name != "dist" {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths, err
}
