package rows

import (
	"bytes"
	"encoding/binary"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tagshard/tagshard/internal/codec"
)

// AppendBitmap appends a bitmap in roaring's portable format, preceded by its length.
func AppendBitmap(dst []byte, bitmap *roaring.Bitmap) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint(dst, bitmap.GetSerializedSizeInBytes()))
	_, _ = bitmap.WriteTo(out) // a Buffer takes every write
	return out.Bytes()
}

// ReadBitmap reads what AppendBitmap wrote. The bitmap shares the reader's bytes,
// and copies each container before it changes it.
func ReadBitmap(in *codec.Reader) (*roaring.Bitmap, error) {
	bitmap := roaring.New()
	_, err := bitmap.FromBuffer(in.Bytes())
	return bitmap, err
}
