// Command natsd is a NATS server as a process of its own, which a test can kill or freeze. Its argument
// is the JSON of its options, and it prints its address once it listens.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/wick/wick/bus/natsserver"
)

func main() {
	var options natsserver.Options
	if err := json.Unmarshal([]byte(os.Args[1]), &options); err != nil {
		log.Fatal(err)
	}
	server, err := natsserver.Start(options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.URL())
	select {}
}
