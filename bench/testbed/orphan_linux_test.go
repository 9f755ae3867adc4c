package testbed

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"testing"
)

const asParent = "TESTBED_AS_PARENT"

// The child shares its parent's pipes, and speaks up if it outlives it.
func TestAChildDiesWithItsParent(t *testing.T) {
	if os.Getenv(asParent) != "" {
		cmd := exec.Command("sh", "-c", "echo started; read ignored; echo survived")
		cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = os.Stdin, os.Stdout, dieWithParent()
		c, err := spawn(cmd, nil)
		if err != nil {
			t.Fatal(err)
		}
		<-c.exited
		return
	}
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), asParent+"=1")
	input, inputErr := parent.StdinPipe()
	output, outputEnd, err := os.Pipe()
	if inputErr != nil || err != nil {
		t.Fatal(inputErr, err)
	}
	defer func() { _, _ = input.Close(), output.Close() }()
	parent.Stdout = outputEnd
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	_ = outputEnd.Close()
	lines := bufio.NewReader(output)
	if line, err := lines.ReadString('\n'); line != "started\n" {
		t.Errorf("got %q, %v", line, err)
	}
	_ = parent.Process.Kill()
	_ = parent.Wait() // also closes the input, which would wake a survivor
	if rest, err := io.ReadAll(lines); len(rest) > 0 || err != nil {
		t.Errorf("after its parent died, the child printed %q, %v", rest, err)
	}
}
