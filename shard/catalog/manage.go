package catalog

import (
	"errors"
	"slices"

	"github.com/tagshard/tagshard/internal/limits"
	"github.com/tagshard/tagshard/internal/problem"
	"github.com/tagshard/tagshard/internal/term"
	"github.com/tagshard/tagshard/internal/wire"
	"github.com/tagshard/tagshard/shard/rows"
)

const dayMs = 24 * 60 * 60 * 1000

// manage applies a request once. Its receipt is filed under the day, and kept until the end of the next.
func (c *Catalog) manage(batch rows.Batch, manage *wire.Manage) (*wire.Reply, error) {
	day := uint32(max(manage.NowUnixMs/dayMs, 1))
	receipt := func(day uint32) []byte { return append(c.key(receiptRow, day), manage.Request...) }
	for _, day := range [...]uint32{day + 1, day, day - 1} {
		if data := batch.Get(receipt(day)); data != nil {
			first := &wire.Reply{}
			rows.Must(first.UnmarshalVT(data))
			return c.withCreators(batch, first), nil
		}
	}
	reply, err := c.manageOnce(batch, manage)
	// A refusal is remembered too, or a replay could succeed, unless it asks for a retry.
	if refusal, ok := errors.AsType[*problem.Error](err); ok && refusal.Code.Status() < 429 {
		reply = &wire.Reply{Problem: refusal.Message()}
	} else if err != nil {
		return nil, err
	}
	for range c.Scan(c.key(receiptRow), c.key(receiptRow, day-1)) {
		batch.DeleteRange(c.key(receiptRow), c.key(receiptRow, day-1))
		break
	}
	for _, tag := range reply.Terms {
		tag.CreatedBy = "" // erasing a user would not reach it in a receipt
	}
	batch.Set(receipt(day), encode(reply))
	return c.withCreators(batch, reply), nil
}

func (c *Catalog) manageOnce(batch rows.Batch, manage *wire.Manage) (*wire.Reply, error) {
	if manage.Action == wire.Manage_CREATE {
		last := decodeNumber(batch.Get(c.key(termCounterRow)))
		reply, err := c.createTerms(batch, &wire.CreateTerms{LimitedUser: manage.User, NowUnixMs: manage.NowUnixMs, Terms: []*wire.Term{{
			Namespace: manage.Namespace, Key: manage.GetName().GetKey(), Name: manage.GetName().GetName(),
			CreatedBy: manage.User, CreatedAtUnixMs: manage.NowUnixMs,
		}}})
		if err == nil && reply.Terms[0].Number > last {
			reply.Number = 1
		}
		return reply, err
	}
	r := &revision{Catalog: c, batch: batch}
	tag, job, err := r.apply(manage)
	if err != nil {
		return nil, err
	}
	reply := &wire.Reply{DictionaryVersion: r.commit(), Numbers: manage.Counts}
	if tag != nil {
		reply.Terms = []*wire.Term{tag}
	}
	if job != nil {
		job.Version = reply.DictionaryVersion
		reply.Jobs = []*wire.Job{c.startJob(batch, job)}
	}
	return reply, nil
}

func (c *Catalog) withCreators(from reader, reply *wire.Reply) *wire.Reply {
	for _, tag := range reply.Terms {
		tag.CreatedBy = c.termRow(from, tag.Number).CreatedBy
	}
	return reply
}

// apply returns the tag as it is afterwards, and the job to start. It changes nothing if it refuses.
func (r *revision) apply(manage *wire.Manage) (tag *wire.Term, job *wire.Job, err error) {
	if manage.Action == wire.Manage_EXPIRE_LINKS { // a job of the whole cluster
		job = &wire.Job{Kind: wire.Job_EXPIRE_LINKS, CutoffUnixMs: manage.CutoffUnixMs, CreatedAtUnixMs: manage.NowUnixMs}
		return nil, job, r.checkRoomForJob(r.batch)
	}
	namespace := r.termRow(r.batch, manage.Namespace)
	if namespace.Kind != wire.Term_NAMESPACE {
		return nil, nil, problem.New(problem.NotFound, "the namespace does not exist")
	}
	job = &wire.Job{Namespace: namespace.Number, NamespaceName: namespace.Key, CreatedAtUnixMs: manage.NowUnixMs}
	switch manage.Action {
	case wire.Manage_RENAME, wire.Manage_ADD_SYNONYM, wire.Manage_REMOVE_SYNONYM:
		if tag, err = r.tagWithID(namespace, manage.TagId); err == nil {
			tag, err = r.respell(tag, manage.Action, manage.GetName().GetName(), manage.GetName().GetKey())
		}
		return tag, nil, err
	}
	if err := r.checkRoomForJob(r.batch); err != nil {
		return nil, nil, err
	}
	switch manage.Action {
	case wire.Manage_ERASE_USER:
		job.Kind, job.User, job.RemoveTaggings = wire.Job_ERASE_USER, manage.User, manage.RemoveTaggings
		r.batch.Delete(r.allowanceKey(namespace.Number, manage.User))
	case wire.Manage_DELETE_NAMESPACE:
		job.Kind = wire.Job_DELETE_NAMESPACE
		r.replace(namespace, nil)
	default:
		job.Term, tag, err = r.retire(namespace, manage)
	}
	return tag, job, err
}

func (r *revision) tagWithID(namespace *wire.Term, id string) (*wire.Term, error) {
	tag := r.numbered(r.batch, term.Number(r.idSeed(r.batch), id))
	if tag.Number == 0 || tag.Kind != wire.Term_TAG || tag.Namespace != namespace.Number {
		return nil, term.NotFound(id)
	}
	return tag, nil
}

// respell renames a tag, or adds or removes a synonym. A synonym points straight at
// a tag and is never one, so there are no chains to follow and no cycles to make.
func (r *revision) respell(tag *wire.Term, action wire.Manage_Action, name, key string) (*wire.Term, error) {
	next := clone(tag)
	next.Synonyms = slices.DeleteFunc(next.Synonyms, func(s *wire.Spelling) bool { return s.Key == key })
	isSynonym := len(next.Synonyms) < len(tag.Synonyms)
	switch owner := r.keyed(r.batch, tag.Namespace, wire.Term_TAG, key); {
	case action == wire.Manage_REMOVE_SYNONYM && !isSynonym:
		return nil, problem.New(problem.NotFound, "%q is not a synonym of the tag %q", name, tag.Name)
	case action == wire.Manage_REMOVE_SYNONYM:
	case owner.Number != 0 && owner.Number != tag.Number && owner.Key == key:
		return nil, problem.New(problem.NameInUse, "%q is another tag, with id %s. To make the two one, merge them", owner.Name, owner.Id)
	case owner.Number != 0 && owner.Number != tag.Number:
		return nil, problem.New(problem.NameInUse, "%q is a synonym of the tag %q, with id %s. Remove it there, or merge the two tags", name, owner.Name, owner.Id)
	case action == wire.Manage_RENAME:
		next.Name, next.Key = name, key
	case key == tag.Key:
		return nil, problem.New(problem.NameInUse, "%q is the tag's own name, and cannot be its synonym", name)
	case isSynonym:
		return tag, nil
	default:
		next.Synonyms = append(next.Synonyms, &wire.Spelling{Name: name, Key: key})
	}
	if err := checkSize(next); err != nil {
		return nil, err
	}
	r.replace(tag, next)
	return next, nil
}

func checkSize(tag *wire.Term) error {
	if max(len(tag.Synonyms), len(tag.Merged)) > limits.SynonymsPerTag {
		return problem.New(problem.LimitExceeded, "the tag %q would have over %d synonyms, or tags merged into it", tag.Name, limits.SynonymsPerTag)
	}
	return nil
}

// retire deletes a tag or merges it into another. Items keep its number until the sweep.
func (r *revision) retire(namespace *wire.Term, manage *wire.Manage) (retired uint32, merged *wire.Term, err error) {
	tag, err := r.tagWithID(namespace, manage.TagId)
	if err != nil {
		return 0, nil, err
	}
	var into *wire.Term
	if manage.Action == wire.Manage_MERGE {
		if into, err = r.tagWithID(namespace, manage.IntoId); err != nil {
			return 0, nil, err
		}
		if merged, err = term.Merge(tag, into); err == nil {
			err = checkSize(merged)
		}
		if err != nil {
			return 0, nil, err
		}
	}
	if r.replace(tag, nil); merged != nil {
		r.replace(into, merged)
	}
	next := clone(namespace)
	next.Unswept = append(next.Unswept, tag.Number)
	r.replace(namespace, next)
	return tag.Number, merged, nil
}
