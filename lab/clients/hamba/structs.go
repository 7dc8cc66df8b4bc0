package main

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/hamba/avro/v2"
)

var plainTypes = map[avro.Type]any{
	avro.Boolean: false, avro.Int: 0, avro.Long: int64(0), avro.Float: float32(0), avro.Double: 0.0,
	avro.Bytes: []byte{}, avro.String: "", avro.Enum: "",
}

var logicalTypes = map[avro.LogicalType]any{
	avro.Date: time.Time{}, avro.TimestampMillis: time.Time{}, avro.TimestampMicros: time.Time{},
	avro.LocalTimestampMillis: time.Time{}, avro.LocalTimestampMicros: time.Time{},
	avro.TimeMillis: time.Duration(0), avro.TimeMicros: time.Duration(0),
	avro.Decimal: &big.Rat{}, avro.Duration: avro.LogicalDuration{},
}

// goType builds the type that hamba's generator, avrogen, writes for a schema. What hamba reads depends on it.
// around holds the names of the records that the schema is inside.
func goType(schema avro.Schema, around []string) reflect.Type {
	if typed, ok := schema.(avro.LogicalTypeSchema); ok && typed.Logical() != nil {
		if example, ok := logicalTypes[typed.Logical().Type()]; ok {
			return reflect.TypeOf(example)
		}
	}
	switch schema := schema.(type) {
	case *avro.RefSchema:
		return goType(schema.Schema(), around)
	case *avro.ArraySchema:
		return reflect.SliceOf(goType(schema.Items(), around))
	case *avro.MapSchema:
		return reflect.MapOf(reflect.TypeFor[string](), goType(schema.Values(), around))
	case *avro.FixedSchema:
		return reflect.ArrayOf(schema.Size(), reflect.TypeFor[byte]())
	case *avro.UnionSchema:
		if _, other := schema.Indices(); schema.Nullable() {
			return reflect.PointerTo(goType(schema.Types()[other], around))
		}
	case *avro.RecordSchema:
		// Reflection cannot make a struct that holds itself.
		if slices.Contains(around, schema.FullName()) {
			return reflect.TypeFor[map[string]any]()
		}
		var fields []reflect.StructField
		for position, field := range schema.Fields() {
			fields = append(fields, reflect.StructField{
				Name: fmt.Sprint("Field", position),
				Type: goType(field.Type(), append(around, schema.FullName())),
				Tag:  reflect.StructTag(fmt.Sprintf(`avro:%q json:%[1]q`, field.Name())),
			})
		}
		return reflect.StructOf(fields)
	}
	if example, ok := plainTypes[schema.Type()]; ok {
		return reflect.TypeOf(example)
	}
	return reflect.TypeFor[any]()
}
