package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tagshard/tagshard/client"
)

// jobJSON is a job as the HTTP API has it.
type jobJSON struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind"`
	State     string    `json:"state"`
	Progress  float64   `json:"progress"`
	Namespace string    `json:"namespace"`
	Error     string    `json:"error,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

func newJobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "jobs [ID]",
		Short: "List background jobs, newest first, or show or cancel one",
		Example: `  tagshard admin jobs
  tagshard admin jobs 12 --json | jq .state`,
		Args: expect(0, 1, "at most one job's id"),
	}
	cmd.AddCommand(newCancelJobCommand())
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		if len(args) == 1 {
			job, err := c.Job(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return printJobs(out, jobJSON(job), job)
		}
		jobs, err := c.Jobs(cmd.Context())
		if err != nil {
			return err
		}
		return printJobs(out, map[string]any{"jobs": convert(jobs, func(job client.Job) jobJSON { return jobJSON(job) })}, jobs...)
	})
}

func printJobs(out *output, document any, jobs ...client.Job) error {
	if out.json {
		return out.document(document)
	}
	rows := [][]string{{"ID", "KIND", "NAMESPACE", "STATE", "PROGRESS", "CREATED", "ERROR"}}
	for _, job := range jobs {
		progress := fmt.Sprintf("%d%%", int(100*job.Progress))
		rows = append(rows, []string{job.ID, job.Kind, job.Namespace, job.State, progress, job.CreatedAt.Format(time.RFC3339), job.Error})
	}
	out.table(rows)
	return nil
}

func newCancelJobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a job; what it has done stays done",
		Example: `  tagshard admin jobs cancel 12`,
		Args:    expect(1, 1, "one job's id"),
	}
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		job, err := c.CancelJob(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return out.outcome(jobJSON(job), "Job %s is %s.", job.ID, job.State)
	})
}

func newEraseUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "erase-user USER",
		Short:   "Take a user's id off all records in a namespace",
		Example: `  tagshard admin erase-user alice --namespace acme`,
		Args:    expect(1, 1, "one user"),
	}
	removeTaggings := cmd.Flags().Bool("remove-taggings", false, "also detach the tags that the user attached")
	return withClient(cmd, func(c *client.Client, out *output, args []string) error {
		erase := c.EraseUser
		if *removeTaggings {
			erase = c.EraseUserAndTaggings
		}
		job, err := erase(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return printStarted(out, job)
	})
}

func printStarted(out *output, job client.Job) error {
	return out.outcome(map[string]string{"job": job.ID}, `Started job %s in the namespace %q. Follow it with "tagshard admin jobs %[1]s".`, job.ID, job.Namespace)
}
