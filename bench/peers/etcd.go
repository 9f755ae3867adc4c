package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	etcdclient "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/tagshard/tagshard/bench/workload"
)

const (
	// etcdMemberCommand, as the first argument, makes this program a member of etcd.
	etcdMemberCommand = "etcd-member"
	etcdMembers       = 3
	etcdQuotaBytes    = 8_000_000_000
	// itemsPerTransaction keeps two keys for each tagging within etcd's 128 operations.
	itemsPerTransaction = 12
	etcdLoaders         = 16
)

// runEtcdMember returns only if the member fails.
func runEtcdMember(args []string) error {
	if len(args) != 5 {
		return errors.New("a member takes its name, directory, client address and peer address, and the cluster")
	}
	config := embed.NewConfig()
	config.Name, config.Dir, config.InitialCluster = args[0], args[1], args[4]
	clients, peers := []url.URL{{Scheme: "http", Host: args[2]}}, []url.URL{{Scheme: "http", Host: args[3]}}
	config.ListenClientUrls, config.AdvertiseClientUrls = clients, clients
	config.ListenPeerUrls, config.AdvertisePeerUrls = peers, peers
	config.QuotaBackendBytes, config.LogLevel = etcdQuotaBytes, "error"
	member, err := embed.StartEtcd(config)
	if err != nil {
		return err
	}
	return <-member.Err()
}

// etcd has two empty keys for each tagging, i/ITEM/TAG and t/TAG/ITEM. Its client talks to the leader.
type etcd struct {
	*site
	client *etcdclient.Client
}

func startEtcd(ctx context.Context, at *site) (server, error) {
	ports, portsErr := freePorts(2 * etcdMembers)
	self, selfErr := os.Executable()
	if err := errors.Join(portsErr, selfErr); err != nil {
		return nil, err
	}
	var clients, peers, cluster []string
	for i := range etcdMembers {
		clients, peers = append(clients, loopback+":"+ports[2*i]), append(peers, loopback+":"+ports[2*i+1])
		cluster = append(cluster, fmt.Sprintf("m%d=http://%s", i, peers[i]))
	}
	for i := range etcdMembers {
		name := fmt.Sprint("m", i)
		if err := at.serve(at.command(syscall.SIGKILL, self, etcdMemberCommand, name, at.data(name), clients[i], peers[i], strings.Join(cluster, ","))); err != nil {
			return nil, err
		}
	}
	e, turn := &etcd{site: at}, 0
	return e, at.await(func() error {
		turn++
		return e.connectIfLeader(ctx, clients[turn%etcdMembers])
	})
}

func (e *etcd) connectIfLeader(ctx context.Context, addr string) error {
	client, err := etcdclient.New(etcdclient.Config{Endpoints: []string{addr}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	status, err := client.Status(ctx, addr)
	if err != nil || status.Leader != status.Header.MemberId {
		return errors.Join(errors.New(addr+" does not lead"), err, client.Close())
	}
	e.client = client
	// Its calls would otherwise wait for ever for a member that has been stopped.
	context.AfterFunc(e.running, func() { _ = client.Close() })
	return nil
}

func (e *etcd) puts(item, tag int32) []etcdclient.Op {
	id, name := e.ItemID(item), e.TagName(tag)
	return []etcdclient.Op{etcdclient.OpPut("i/"+id+"/"+name, ""), etcdclient.OpPut("t/"+name+"/"+id, "")}
}

func (e *etcd) commit(ctx context.Context, puts []etcdclient.Op) error {
	_, err := e.client.Txn(ctx).Then(puts...).Commit()
	return err
}

func (e *etcd) load(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := inBatches(ctx, e.items(), itemsPerTransaction, etcdLoaders, func(first, end int32) error {
		var puts []etcdclient.Op
		for item := first; item < end; item++ {
			for _, tag := range e.TagsOf(item) {
				puts = append(puts, e.puts(item, tag)...)
			}
		}
		return e.commit(ctx, puts)
	})
	return time.Since(start), err
}

func (e *etcd) plans(row) []plan { return []plan{shared("leader", e.perform, e.perform)} }

func (e *etcd) perform(ctx context.Context, op workload.Operation, answer *workload.Answer) error {
	switch op.Kind {
	case workload.Attach:
		return e.commit(ctx, e.puts(op.Item, op.Tags[0]))
	case workload.ItemTags:
		found, err := e.client.Get(ctx, "i/"+e.ItemID(op.Item)+"/", etcdclient.WithPrefix(), etcdclient.WithKeysOnly())
		if err == nil && answer != nil {
			for _, entry := range found.Kvs {
				answer.Names = append(answer.Names, path.Base(string(entry.Key)))
			}
		}
		return err
	case workload.TagCount:
		found, err := e.client.Get(ctx, "t/"+e.TagName(op.Tags[0])+"/", etcdclient.WithPrefix(), etcdclient.WithCountOnly())
		if err == nil {
			setCount(answer, found.Count)
		}
		return err
	}
	return fmt.Errorf("etcd has no %s", op.Kind)
}

func (e *etcd) disk(ctx context.Context) (int64, error) {
	status, err := e.client.Status(ctx, e.client.Endpoints()[0])
	if err != nil {
		return 0, err
	}
	return status.DbSize, nil
}
