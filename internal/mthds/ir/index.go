package ir

// An index finds the members of a long list by name. A short list has none.
type index[T any] map[string]*T

const shortList = 16

func indexOf[T any](list []*T, name func(*T) string) index[T] {
	if len(list) <= shortList {
		return nil
	}
	byName := make(index[T], len(list))
	for _, member := range list {
		byName[name(member)] = member
	}
	return byName
}

// find searches the list if it is not the one that was indexed, as in a copy that keeps only some members.
func (x index[T]) find(list []*T, name func(*T) string, wanted string) *T {
	if len(x) == len(list) {
		return x[wanted]
	}
	for _, member := range list {
		if name(member) == wanted {
			return member
		}
	}
	return nil
}
