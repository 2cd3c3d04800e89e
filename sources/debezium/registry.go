package debezium

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
)

// avroMagic starts a message in Confluent's framing, and never JSON.
const avroMagic = 0

// registry fetches the Avro schemas that messages name.
type registry struct {
	address string
	client  *sr.Client
	types   map[int]*avroType
}

var (
	// errRegistry marks the failures that a retry may mend.
	errRegistry   = errors.New("schema registry")
	errNoRegistry = errors.New("the message is Avro; set the source's registry to the schema registry's URL")
	errFraming    = errors.New("the message has no schema id in Confluent's framing; with Apicurio's converter, " +
		"set apicurio.registry.as-confluent=true, headers.enabled=false and use-id=contentId")
)

// typeOf returns the type that a message names, and the message's body.
func (r *registry) typeOf(ctx context.Context, message []byte) (*avroType, []byte, error) {
	var header sr.ConfluentHeader
	id, body, err := header.DecodeID(message)
	if err != nil || id <= 0 || id > math.MaxInt32 {
		return nil, nil, errFraming
	}
	if t, ok := r.types[id]; ok {
		return t, body, nil
	}
	if err := r.connect(); err != nil {
		return nil, nil, err
	}
	t, err := r.fetch(ctx, id)
	if err != nil {
		return nil, nil, fmt.Errorf("schema id %d: %w", id, err)
	}
	if r.types == nil || len(r.types) >= maxCached {
		r.types = map[int]*avroType{}
	}
	r.types[id] = t
	return t, body, nil
}

func (r *registry) connect() error {
	if r.client != nil {
		return nil
	}
	if r.address == "" {
		return errNoRegistry
	}
	address := strings.TrimSuffix(r.address, "/")
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	if _, err := url.Parse(address); err != nil { // the error would quote a password
		return fmt.Errorf("%w: the source's registry is not a URL", errRegistry)
	}
	var err error
	if r.client, err = sr.NewClient(sr.URLs(address)); err != nil {
		return fmt.Errorf("%w: %w", errRegistry, err)
	}
	return nil
}

func (r *registry) fetch(ctx context.Context, id int) (*avroType, error) {
	found, err := r.client.SchemaByID(ctx, id)
	if err != nil {
		return nil, classify(err)
	}
	if found.Type != sr.TypeAvro {
		return nil, fmt.Errorf("is %s, not Avro; set value.converter to JsonConverter or an AvroConverter", found.Type)
	}
	texts, err := r.withReferences(ctx, found, map[sr.SchemaReference]bool{})
	if err != nil {
		return nil, err
	}
	return parseAvro(texts)
}

// withReferences returns the text of a schema after those of the schemas that it uses.
func (r *registry) withReferences(ctx context.Context, s sr.Schema, seen map[sr.SchemaReference]bool) ([]string, error) {
	var texts []string
	for _, reference := range s.References {
		if seen[reference] {
			continue
		}
		seen[reference] = true
		used, err := r.client.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return nil, classify(err)
		}
		more, err := r.withReferences(ctx, used.Schema, seen)
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	return append(texts, s.Schema), nil
}

// classify blames the message only if the registry itself says that it lacks
// the schema. A bare 404 is a wrong URL, which must not reject a whole topic.
func classify(err error) error {
	var response *sr.ResponseError
	if !errors.As(err, &response) {
		return fmt.Errorf("%w: %w", errRegistry, err)
	}
	switch response.ErrorCode {
	case sr.ErrSchemaNotFound.Code, sr.ErrSubjectNotFound.Code, sr.ErrVersionNotFound.Code:
		return errors.New("not in the registry; set the source's registry to the one that the connector uses")
	default:
		return fmt.Errorf("%w: %s answers with status %d; check the URL and its credentials", errRegistry, response.URL, response.StatusCode)
	}
}
