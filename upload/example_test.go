package upload_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"strings"

	"seedd/internal/pvesim"
	"seedd/isogen"
	"seedd/pve"
	"seedd/upload"
)

func describe(content string) pve.File {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return pve.File{
		Name: "image_" + sum[:16] + ".iso", Size: int64(len(content)), SHA256: sum,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil },
	}
}

func connect(scenario pvesim.Scenario) (*pvesim.Cluster, *pve.Client) {
	cluster, err := pvesim.New(scenario)
	if err != nil {
		log.Panic(err)
	}
	client, err := pve.New(pve.Config{
		Endpoints: cluster.Endpoints()[:1], Token: cluster.Token(), Transport: cluster.Transport(),
	})
	if err != nil {
		log.Panic(err)
	}
	return cluster, client
}

// A whole program: build a seed, put it on a storage, and have the node prove that it is intact.
// For a real cluster, make the client from pve.ConfigFromEnv(os.Getenv).
func Example_seed() {
	cluster, client := connect(pvesim.Default())
	defer cluster.Close()

	image, err := isogen.Build(isogen.NoCloudLabel, map[string][]byte{
		"user-data": []byte("#cloud-config\nhostname: web\n"),
		"meta-data": []byte("instance-id: web-1\n"),
	})
	if err != nil {
		log.Panic(err)
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(image))
	seed := pve.File{
		Name: "web_" + sum[:16] + ".iso", Size: int64(len(image)), SHA256: sum,
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(image)), nil },
	}

	placed, err := upload.New(client).Place(context.Background(), seed, upload.Target{Node: "pve2", Storage: "local"})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(placed.VolID, "verified by", placed.Verified)
	// Output: local:iso/web_f472c995975b8aba.iso verified by hash
}

func Example() {
	cluster, client := connect(pvesim.Default())
	defer cluster.Close()

	placer := upload.New(client)
	for _, node := range []string{"pve1", "pve2"} {
		placed, err := placer.Place(context.Background(), describe("an image"), upload.Target{
			Node: node, Storage: "cephfs", Shared: true,
		})
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(node, "uploaded:", placed.Uploaded, "verified by", placed.Verified)
	}
	// Output:
	// pve1 uploaded: true verified by hash
	// pve2 uploaded: false verified by hash
}
