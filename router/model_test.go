package router_test

import (
	"fmt"
	"slices"

	"github.com/tagshard/tagshard/internal/api"
)

// model is the naive index: a list of items in order of creation, searched by scanning.
type model struct {
	items []*modelItem
	byID  map[string]*modelItem
}

type modelItem struct {
	id, service, scope, snippet string
	tags                        []string
	exists                      bool
	version, source             uint64
}

func newModel() *model { return &model{byID: map[string]*modelItem{}} }

func (m *model) get(id string) modelItem {
	if item := m.byID[id]; item != nil {
		return *item
	}
	return modelItem{id: id}
}

// apply returns "applied", "ignored" or "conflict".
func (m *model) apply(write *api.ItemWrite) string {
	old := m.get(write.ContentId)
	switch {
	case write.IfVersion != nil && *write.IfVersion != old.version:
		return "conflict"
	case write.SourceVersion != nil && *write.SourceVersion < old.source:
		return "ignored"
	}
	next := old
	next.source = max(old.source, write.GetSourceVersion())
	if write.Delete {
		next = modelItem{id: old.id, version: old.version, source: next.source}
	} else {
		next.edit(write)
	}
	if fmt.Sprintf("%#v", next.normal()) == fmt.Sprintf("%#v", old.normal()) {
		return "applied"
	}
	next.version++
	if m.byID[next.id] == nil {
		m.byID[next.id] = &modelItem{}
		m.items = append(m.items, m.byID[next.id])
	}
	*m.byID[next.id] = next
	return "applied"
}

func (item modelItem) normal() modelItem {
	item.tags = append([]string{}, item.tags...)
	return item
}

func (item *modelItem) edit(write *api.ItemWrite) {
	item.exists = item.exists || write.Create || write.Replace != nil || len(write.Add) > 0
	for field, value := range map[*string]*string{&item.service: write.Service, &item.scope: write.Scope, &item.snippet: write.Snippet} {
		if value != nil {
			*field = *value
		}
	}
	item.tags = slices.DeleteFunc(slices.Clone(item.tags), func(tag string) bool {
		return slices.Contains(write.Remove, tag) || write.Replace != nil && !slices.Contains(write.Replace.Values, tag)
	})
	for _, tag := range slices.Concat(write.Add, write.Replace.GetValues()) {
		if !slices.Contains(item.tags, tag) {
			item.tags = append(item.tags, tag)
		}
	}
}

// search returns the ids of the matches, newest first.
func (m *model) search(matches func(*modelItem) bool) []string {
	var ids []string
	for _, item := range slices.Backward(m.items) {
		if item.exists && matches(item) {
			ids = append(ids, item.id)
		}
	}
	return ids
}
