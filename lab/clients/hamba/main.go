// A consumer on hamba/avro, through franz-go and its registry client: consumer READER.avsc
package main

import (
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"log"
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
)

func main() {
	// hamba can recurse without end. Go's usual limit would let that take a gigabyte first.
	debug.SetMaxStack(32 << 20)
	pinned := string(must(os.ReadFile(os.Args[1])))
	registry := must(sr.NewClient(sr.URLs(os.Getenv("SCHEMA_REGISTRY_URL"))))
	kafka := must(kgo.NewClient(
		kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")...),
		kgo.ConsumeTopics(os.Getenv("LAB_TOPIC")),
	))

	writers := map[int]string{}
	for left := must(strconv.Atoi(os.Getenv("LAB_MESSAGES"))); left > 0; {
		fetches := kafka.PollFetches(context.Background())
		for _, record := range must(fetches.Records(), fetches.Err()) {
			id, body, err := new(sr.ConfluentHeader).DecodeID(record.Value)
			if writers[must(id, err)] == "" {
				writers[id] = must(registry.SchemaByID(context.Background(), id)).Schema
			}
			line, err := read(body, writers[id], pinned)
			if err != nil {
				line = map[string]any{"error": err.Error()}
			}
			fmt.Printf("%s\n", must(json.Marshal(line, asText)))
			left--
		}
	}
}

func read(body []byte, writerText, readerText string) (map[string]any, error) {
	// Both schemas define the same names, so each needs a cache of its own.
	writer, err := avro.ParseWithCache(writerText, "", &avro.SchemaCache{})
	if err != nil {
		return nil, err
	}
	reader, err := avro.ParseWithCache(readerText, "", &avro.SchemaCache{})
	if err != nil {
		return nil, err
	}
	// This pins the reader. Without it, defaults and aliases do nothing.
	resolved := reader
	if writer.CacheFingerprint() != reader.CacheFingerprint() {
		if resolved, err = avro.NewSchemaCompatibility().Resolve(reader, writer); err != nil {
			return nil, err
		}
	}
	// An application has a generated struct in place of this.
	value := reflect.New(goType(reader, nil)).Interface()
	if err := avro.Unmarshal(resolved, body, value); err != nil {
		return nil, err
	}
	line := map[string]any{"value": value}
	if writtenBack, err := avro.Marshal(reader, value); err == nil {
		line["avro"] = hex.EncodeToString(writtenBack)
	}
	return line, nil
}

// Times and decimals are shown as Go prints them, since JSON has no year 55840.
var asText = json.WithMarshalers(json.MarshalFunc(func(value fmt.Stringer) ([]byte, error) {
	return json.Marshal(value.String())
}))

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
