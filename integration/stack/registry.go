package stack

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// Registry is a schema registry for tests. Apicurio's converter writes to it,
// through the one call of its API that it needs, and Confluent's API reads it.
type Registry struct {
	confluent *srfake.Registry
	apicurio  *httptest.Server

	mutex   sync.Mutex
	schemas []sr.SubjectSchema
}

// NewRegistry starts an empty registry on loopback.
func NewRegistry() *Registry {
	r := &Registry{confluent: srfake.New()}
	r.apicurio = httptest.NewServer(http.HandlerFunc(r.accept))
	return r
}

// Close stops the registry.
func (r *Registry) Close() {
	r.apicurio.Close()
	r.confluent.Close()
}

// URL is that of Confluent's API.
func (r *Registry) URL() string { return r.confluent.URL() }

// Schemas returns what has been registered.
func (r *Registry) Schemas() []sr.SubjectSchema {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.schemas)
}

// AvroSettings make a connector write Avro, and register its schemas here.
func (r *Registry) AvroSettings() map[string]string {
	settings := map[string]string{"schema.name.adjustment.mode": "avro"}
	for _, converter := range []string{"key.converter", "value.converter"} {
		settings[converter] = "io.apicurio.registry.utils.converter.AvroConverter"
		for name, value := range map[string]string{
			"url": r.apicurio.URL + "/apis/registry/v2", "auto-register": "true",
			"as-confluent": "true", "headers.enabled": "false", "use-id": "contentId",
		} {
			settings[converter+".apicurio.registry."+name] = value
		}
	}
	return settings
}

func (r *Registry) accept(w http.ResponseWriter, request *http.Request) {
	subject := request.Header.Get("X-Registry-ArtifactId")
	schema, err := r.register(subject, request.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	answer := map[string]any{"id": subject, "version": schema.Version, "contentId": schema.ID, "globalId": schema.ID, "type": "AVRO"}
	_ = json.NewEncoder(w).Encode(answer) // the connector reports an answer that it does not get
}

func (r *Registry) register(subject string, body io.Reader) (sr.SubjectSchema, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return sr.SubjectSchema{}, err
	}
	// A schema that refers to others comes wrapped.
	var upload struct {
		Content    string
		References []struct {
			Name, ArtifactID string
			Version          int `json:",string"`
		}
	}
	if err := json.Unmarshal(text, &upload); err != nil {
		return sr.SubjectSchema{}, err
	}
	schema := sr.Schema{Schema: string(text)}
	if upload.Content != "" {
		schema.Schema = upload.Content
	}
	for _, to := range upload.References {
		schema.References = append(schema.References, sr.SchemaReference{Name: to.Name, Subject: to.ArtifactID, Version: to.Version})
	}
	id, version, err := r.confluent.RegisterSchema(subject, schema)
	if err != nil {
		return sr.SubjectSchema{}, err
	}
	stored := sr.SubjectSchema{Subject: subject, Version: version, ID: id, Schema: schema}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.ContainsFunc(r.schemas, func(s sr.SubjectSchema) bool { return s.Subject == subject && s.Version == version }) {
		r.schemas = append(r.schemas, stored)
	}
	return stored, nil
}
