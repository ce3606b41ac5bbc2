package isogen_test

import (
	"fmt"
	"log"

	"seedd/isogen"
)

func ExampleBuild() {
	image, err := isogen.Build(isogen.NoCloudLabel, map[string][]byte{
		"user-data": []byte("#cloud-config\nhostname: web\n"),
		"meta-data": []byte("instance-id: web-1\n"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(image), "bytes")
	// Output: 131072 bytes
}
